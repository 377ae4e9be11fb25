// SPDX-License-Identifier: GPL-2.0
#include "analysis/intervals.h"
#include "base/error.h"
#include "base/hot.h"

static void intervals_open(struct intervals *intervals, u64 from_ns)
{
	intervals->from_ns = from_ns;
	if (!intervals->length_ns ||
	    __builtin_add_overflow(from_ns, intervals->length_ns, &intervals->to_ns))
		intervals->to_ns = UINT64_MAX;
}

static bool intervals_are_counted(const struct intervals *intervals)
{
	return intervals->count && intervals->shown == intervals->count;
}

static void intervals_close(struct intervals *intervals, struct stream *stream)
{
	intervals->view.error = charge_finish(&intervals->groups, &stream->context) ?:
					intervals->show(intervals, stream);
	groups_clear(&intervals->groups);
	memset(&intervals->sums, 0, sizeof(intervals->sums));
	intervals->waits = (struct wait_sums){ 0 };
	intervals->lost = 0;
	intervals->shown++;
	intervals->view.done |= intervals_are_counted(intervals);
	intervals_open(intervals, intervals->to_ns);
}

void intervals_tick(struct view *view, struct stream *stream, u64 now_ns)
{
	struct intervals *intervals = (struct intervals *)view;

	while (intervals->length_ns && now_ns >= intervals->to_ns && !view->done && !view->error)
		intervals_close(intervals, stream);
}

static noinline int intervals_profile(struct intervals *intervals, struct stream *stream,
				      const struct iotrace_rec *rec)
{
	return profile_put(&intervals->groups, &intervals->tree, stream, rec) ?:
		       calltree_put(&intervals->tree, rec);
}

static bool is_of_file_use(const struct iotrace_rec *rec)
{
	return rec->type == RECORD_FILE_OP || rec->type == IOTRACE_REC_CANCEL;
}

/* Whether only a table of hits, calls or file operations has a use for it. */
static bool is_of_probes(const struct iotrace_rec *rec)
{
	return is_of_file_use(rec) || record_ends_call(rec) || rec->type == RECORD_ENTER ||
	       rec->type == RECORD_USDT || rec->type == IOTRACE_REC_SUBMIT ||
	       rec->type == IOTRACE_REC_DROP;
}

static int intervals_put_probe(struct intervals *intervals, struct stream *stream,
			       const struct iotrace_rec *rec)
{
	intervals->sums.of_kind[record_kind(rec)] += record_is_event(rec);
	if (intervals->functions && record_is_event(rec) &&
	    profile_count(intervals->functions, &stream->context, (const void *)rec))
		return ERR_FAILED;
	if (intervals->of_probes)
		return intervals_profile(intervals, stream, rec);
	return is_of_file_use(rec) ? charge_file_use(&intervals->groups, &stream->context, rec) : 0;
}

static void intervals_begin(struct intervals *intervals, struct stream *stream)
{
	intervals->groups.waits = stream->context.begin.flags & BEGIN_WAITS;
	intervals->of_probes = grouping_is_of_probes(&intervals->groups.by);
	if (intervals->of_probes)
		profile_attach(&intervals->groups, &intervals->tree, stream);
}

static inline int intervals_put_io(struct intervals *intervals, struct stream *stream,
				   const struct iotrace_rec_io *io)
{
	if (!stream_is_covered(stream, io)) {
		intervals->sums.ios++;
		intervals->sums.bytes += io->bytes;
		intervals->sums.errors += !!io->error;
	}
	if (unlikely(intervals->of_probes))
		return intervals_profile(intervals, stream, &io->rec);
	return charge_io(&intervals->groups, stream, io);
}

static int intervals_put_wait(struct intervals *intervals, struct stream *stream,
			      const struct record_wait *wait)
{
	intervals->waits.count++;
	for (size_t i = 0; i < wait->nr_parts; i++)
		intervals->waits.cause_ns[cause_known(wait->parts[i].cause)] += wait->parts[i].ns;
	if (intervals->of_probes)
		return intervals_profile(intervals, stream, &wait->rec);
	return charge_wait(&intervals->groups, &stream->context, wait);
}

static noinline void intervals_put_slowly(struct intervals *intervals, struct stream *stream,
					  const struct iotrace_rec *rec)
{
	struct view *view = &intervals->view;

	/* A loss is dated when it was found, and happened before. */
	if (rec->type == RECORD_BEGIN)
		intervals_open(intervals, rec->time_ns);
	else if (rec->type == RECORD_LOST)
		intervals->lost += ((const struct record_lost *)rec)->count;
	else
		intervals_tick(view, stream, rec->time_ns);
	if (view->done || view->error)
		return;
	if (rec->type == RECORD_BEGIN)
		intervals_begin(intervals, stream);
	if (rec->type == IOTRACE_REC_IO)
		view->error = intervals_put_io(intervals, stream, (const void *)rec);
	else if (rec->type == RECORD_WAIT)
		view->error = intervals_put_wait(intervals, stream, (const void *)rec);
	else if (is_of_probes(rec))
		view->error = intervals_put_probe(intervals, stream, rec);
	else if (rec->type == IOTRACE_REC_RENAME)
		view->error =
			charge_rename(&intervals->groups, &stream->context, (const void *)rec);
	else
		view->error = intervals->other(intervals, stream, rec);
}

static void intervals_put(struct view *view, struct stream *stream, const struct iotrace_rec *rec)
{
	struct intervals *intervals = (struct intervals *)view;

	if (likely(rec->type == IOTRACE_REC_IO && rec->time_ns < intervals->to_ns))
		view->error = intervals_put_io(intervals, stream, (const void *)rec);
	else
		intervals_put_slowly(intervals, stream, rec);
}

/* The module keeps each within one interval. */
static void intervals_put_tally(struct view *view, struct stream *stream,
				const struct iotrace_tally *tally)
{
	struct intervals *intervals = (struct intervals *)view;

	intervals_tick(view, stream, tally->io.rec.time_ns);
	if (view->done || view->error)
		return;
	if (!stream_is_covered(stream, &tally->io)) {
		intervals->sums.ios += tally->count;
		intervals->sums.bytes += tally->bytes;
	}
	view->error = charge_tally(&intervals->groups, stream, tally);
}

/* The last interval is as long as the trace let it be. An empty scrap is left out. */
void intervals_end(struct view *view, struct stream *stream)
{
	struct intervals *intervals = (struct intervals *)view;
	u64 end_ns = stream->totals.end_ns;

	intervals_tick(view, stream, end_ns);
	if (view->error || view->done ||
	    (intervals->shown && !intervals->groups.table && !intervals->groups.folded &&
	     !intervals->lost))
		return;
	intervals->to_ns = max_u64(end_ns, intervals->from_ns);
	intervals_close(intervals, stream);
}

void intervals_init(struct intervals *intervals, struct grouping by, enum measure_id sort,
		    u64 length_ns, u64 count)
{
	*intervals = (struct intervals){
		.view = { .put = intervals_put,
			  .put_tally = intervals_put_tally,
			  .tick = intervals_tick,
			  .end = intervals_end },
		.groups = { .by = by, .sort = sort, .budget = INTERVALS_BUDGET },
		.length_ns = length_ns,
		.count = count,
	};
}

void intervals_deinit(struct intervals *intervals)
{
	groups_deinit(&intervals->groups);
	calltree_deinit(&intervals->tree);
}
