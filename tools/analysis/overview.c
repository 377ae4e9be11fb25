// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "analysis/overview.h"
#include "base/error.h"

int overview_put_other(struct overview *overview, struct stream *stream,
		       const struct iotrace_rec *rec)
{
	/* A loss that is told after the range may have begun inside it. */
	u64 time_ns = min_u64(rec->time_ns, stream->filter ? stream->filter->to_ns : UINT64_MAX);

	if (rec->type == RECORD_BEGIN)
		overview->heat.from_ns = stream_start_ns(stream);
	if (rec->type == RECORD_LOST)
		heatmap_column(&overview->heat, time_ns)->lost +=
			((const struct record_lost *)rec)->count;
	return wait_of(rec) ? verdict_put(&overview->verdict, stream, wait_of(rec)) : 0;
}

static void overview_clear_sums(struct overview *overview)
{
	totals_deinit(&overview->totals);
	free(overview->headline);
	free(overview->stall);
	overview->headline = NULL;
	overview->stall = NULL;
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		free(overview->causes[cause].because);
	memset(overview->causes, 0, sizeof(overview->causes));
}

static int keep_words(char **kept, struct event_text *words)
{
	*kept = strndup(words->text, words->len);
	words->len = 0;
	return *kept ? 0 : fail_memory();
}

static int overview_word_verdict(struct overview *overview)
{
	const struct verdict *verdict = &overview->verdict;
	struct sample *stall = verdict->stalls.count ? verdict->stalls.items[0] : NULL;
	struct event_text words;
	int err;

	words.len = 0;
	verdict_headline(&words, verdict);
	err = keep_words(&overview->headline, &words);
	for (size_t i = 0; i < verdict->nr_rows && !err; i++) {
		struct overview_cause *cause = &overview->causes[verdict->rows[i].reason.cause];

		cause->ns = verdict->rows[i].ns;
		verdict_because(&words, &verdict->rows[i]);
		err = keep_words(&cause->because, &words);
	}
	if (err || !stall)
		return err;
	event_text_stall(&words, &stall->context, wait_of(stall->rec));
	return keep_words(&overview->stall, &words);
}

int overview_sum_up(struct overview *overview, struct stream *stream, bool has_ended)
{
	int err;

	overview_clear_sums(overview);
	err = totals_copy(&overview->totals, &stream->totals);
	heatmap_reach(&overview->heat, stream->totals.end_ns);
	if (err || !(stream->context.begin.flags & BEGIN_WAITS || overview->verdict.waits))
		return err;
	if (has_ended)
		err = verdict_finish(&overview->verdict, stream);
	else
		verdict_sum_up(&overview->verdict, stream);
	return err ?: overview_word_verdict(overview);
}

static void overview_view_put(struct view *view, struct stream *stream,
			      const struct iotrace_rec *rec)
{
	u64 ns = 0;
	enum timed timed = record_timed(rec, &ns);

	view->error = overview_put((struct overview *)view, stream, rec, timed, ns);
}

static void overview_view_end(struct view *view, struct stream *stream)
{
	view->error = overview_sum_up((struct overview *)view, stream, true);
}

void overview_init(struct overview *overview)
{
	overview->view = (struct view){ .put = overview_view_put, .end = overview_view_end };
}

void overview_deinit(struct overview *overview)
{
	overview_clear_sums(overview);
	verdict_deinit(&overview->verdict);
}
