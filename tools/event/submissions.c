// SPDX-License-Identifier: GPL-2.0
#include "event/submissions.h"

void *submissions_get(struct submissions *submissions, u64 id, size_t size,
		      void (*deinit)(void *item))
{
	struct submission *submission = submissions_find(submissions, id);

	if (submission)
		return submission;
	if (HASH_COUNT(submissions->table) == SUBMISSIONS_MAX - 1 && submissions->latest) {
		submissions_forget(submissions, submissions->table->key);
		submissions->lost++;
	}
	if (submissions->latest && !table_add(submissions->table, submissions->latest))
		return NULL;
	submission = submissions->latest = submissions->spare ?: malloc(size);
	submissions->spare = NULL;
	if (!submission)
		return NULL;
	memset(submission, 0, size);
	submission->key = id;
	submission->deinit = deinit;
	return submission;
}

static void submission_destroy(struct submission *submission)
{
	submission->deinit(submission);
	free(submission);
}

void submissions_forget(struct submissions *submissions, u64 id)
{
	struct submission *submission = submissions_find(submissions, id);

	if (!submission)
		return;
	if (submission == submissions->latest)
		submissions->latest = NULL;
	else
		table_remove(submissions->table, submission);
	submission->deinit(submission);
	free(submissions->spare);
	submissions->spare = submission;
}

void submissions_deinit(struct submissions *submissions)
{
	table_clear(submissions->table, submission_destroy);
	if (submissions->latest)
		submission_destroy(submissions->latest);
	free(submissions->spare);
	submissions->latest = submissions->spare = NULL;
}
