// SPDX-License-Identifier: GPL-2.0
#include "event/submissions.h"

void *submissions_get(struct submissions *submissions, u64 id, size_t size,
		      void (*deinit)(void *item))
{
	struct submission *submission = submissions_find(submissions, id);

	if (submission)
		return submission;
	if (HASH_COUNT(submissions->table) == SUBMISSIONS_MAX) {
		submissions_forget(submissions, submissions->table->key);
		submissions->lost++;
	}
	submission = calloc(1, size);
	if (!submission)
		return NULL;
	submission->key = id;
	submission->deinit = deinit;
	if (table_add(submissions->table, submission))
		return submission;
	free(submission);
	return NULL;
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
	table_remove(submissions->table, submission);
	submission_destroy(submission);
}

void submissions_deinit(struct submissions *submissions)
{
	table_clear(submissions->table, submission_destroy);
}
