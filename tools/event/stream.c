// SPDX-License-Identifier: GPL-2.0
/* The pipeline, and the stages that every event goes through. stages.c has the others. */
#include "base/error.h"
#include "base/hot.h"
#include "event/culprit.h"
#include "event/stages.h"
#include "event/trigger.h"

static __always_inline int stage_tally(struct stream *stream, enum record_kind kind,
				       const struct iotrace_rec *rec)
{
	stream_tally(stream, kind, rec);
	return 0;
}

static inline int stage_legs(struct stream *stream, enum record_kind kind,
			     const struct iotrace_rec *rec)
{
	return legs_put(&stream->context.legs, rec);
}

static noinline void count_slow(struct stream *stream, const struct iotrace_rec *rec)
{
	struct record_trigger trigger;
	u64 start_ns;

	if (stream->slow_at_ns || !trigger_is_slow(rec, stream->slow_ns, &start_ns))
		return;
	stream->slow_at_ns = rec->time_ns;
	trigger_from_event(&trigger, &stream->context, rec, start_ns);
	stream->context.trigger = trigger;
	if (stream->recorder)
		stream->recorder->put(stream->recorder, &trigger.rec, kind_class(KIND_TRIGGER));
}

static void count_device(struct context *context, const struct record_device *record)
{
	struct device_facts *device = context_device(context, record->dev);

	if (device)
		device->covered = record->nr_lower;
}

static noinline int count_dirty(struct stream *stream, const struct iotrace_rec_dirty *dirty)
{
	return dirty_add(&stream->totals.dirty,
			 context_content(&stream->context, IOTRACE_CONTENT_FILE, dirty->file, NULL),
			 dirty->bytes);
}

static __always_inline int stage_count(struct stream *stream, enum record_kind kind,
				       const struct iotrace_rec *rec)
{
	struct totals *totals = &stream->totals;

	if (unlikely(stream->slow_ns))
		count_slow(stream, rec);
	stream_count_event(stream, kind, rec);
	if (kind == KIND_WAIT)
		totals->waited_ns += wait_of(rec)->duration_ns;
	else if (kind == KIND_WAITING)
		totals->stuck++;
	else if (kind == KIND_STALL)
		totals->stalls++;
	else if (kind == KIND_OLDER)
		totals->stuck += ((const struct record_older *)rec)->count;
	else if (kind == KIND_LOST)
		totals_add_lost(totals, (const void *)rec);
	else if (kind == KIND_DEVICE)
		count_device(&stream->context, (const void *)rec);
	else if (kind == KIND_DIRTY)
		return count_dirty(stream, (const void *)rec);
	return 0;
}

static __always_inline int stage_view(struct stream *stream, enum record_kind kind,
				      const struct iotrace_rec *rec)
{
	struct view *view = stream->view;

	if (!view->done && !view->error)
		view->put(view, stream, rec);
	return 0;
}

static __always_inline int stage_record(struct stream *stream, enum record_kind kind,
					const struct iotrace_rec *rec)
{
	stream->recorder->put(stream->recorder, rec, kind_class(kind));
	return 0;
}

/* Each stage, its function, and when it has work. */
static __always_inline int stream_run(struct stream *stream, enum stage first,
				      enum record_kind kind, const struct iotrace_rec *rec)
{
	bool ordered = kind_is_ordered(kind);
	int ret = 0;

#define RUN(stage, function, when) \
	(ret = !ret && first <= (stage) && (when) ? function(stream, kind, rec) : ret)
	RUN(STAGE_TALLY, stage_tally, true);
	RUN(STAGE_BOUNDS, stage_bounds, !ordered || !stream->is_open);
	RUN(STAGE_CONTEXT, stage_context, !ordered);
	RUN(STAGE_RENAMES, stage_renames, kind == KIND_RENAME || kind == KIND_DIRTY);
	RUN(STAGE_MIN_CALL, stage_min_call,
	    ordered && stream->filter && min_call_has_work(&stream->min_call));
	RUN(STAGE_FILTER, stage_filter, stream->filter);
	RUN(STAGE_NOTES, stage_notes, ordered && stream->notes);
	RUN(STAGE_LEGS, stage_legs,
	    (kind == KIND_IO || kind == KIND_WAIT || kind == KIND_FILE_OP) &&
		    unlikely(stream->context.begin.flags & BEGIN_KEYED));
	RUN(STAGE_COUNT, stage_count, true);
	RUN(STAGE_VIEW, stage_view, kind_is_shown(kind) && stream->view);
	RUN(STAGE_RECORD, stage_record, stream->recorder);
#undef RUN
	return ret < 0 ? ret : 0;
}

noinline int stream_enter(struct stream *stream, enum stage first, const struct iotrace_rec *rec)
{
	return stream_run(stream, first, record_kind(rec), rec);
}

/*
 * For the kinds that come by the million, the compiler works out what each stage does. Each has a
 * function, so that it saves only the registers that it needs.
 */
static noinline int put_io(struct stream *stream, const struct iotrace_rec *rec)
{
	return stream_run(stream, STAGE_TALLY, KIND_IO, rec);
}

static noinline int put_enter(struct stream *stream, const struct iotrace_rec *rec)
{
	return stream_run(stream, STAGE_TALLY, KIND_ENTER, rec);
}

static noinline int put_call(struct stream *stream, const struct iotrace_rec *rec)
{
	return stream_run(stream, STAGE_TALLY, KIND_CALL, rec);
}

static noinline int put_usdt(struct stream *stream, const struct iotrace_rec *rec)
{
	return stream_run(stream, STAGE_TALLY, KIND_USDT, rec);
}

static noinline int put_file_op(struct stream *stream, const struct iotrace_rec *rec)
{
	return stream_run(stream, STAGE_TALLY, KIND_FILE_OP, rec);
}

static noinline int put_wait(struct stream *stream, const struct iotrace_rec *rec)
{
	return stream_run(stream, STAGE_TALLY, KIND_WAIT, rec);
}

/* Whether no stage has work with a call but those that count it and show it, as in most replays. */
static inline bool stream_only_shows(const struct stream *stream)
{
	return !((uintptr_t)stream->filter | (uintptr_t)stream->recorder |
		 (uintptr_t)stream->notes | stream->slow_ns) &&
	       stream->view;
}

static __always_inline int show_call(struct stream *stream, enum record_kind kind,
				     const struct iotrace_rec *rec)
{
	stream_tally(stream, kind, rec);
	stream_count_event(stream, kind, rec);
	return stage_view(stream, kind, rec);
}

int stream_put(struct stream *stream, const struct iotrace_rec *rec)
{
	if (likely(stream->is_open)) {
		if (likely(rec->type == IOTRACE_REC_IO))
			return put_io(stream, rec);
		if (rec->type == RECORD_ENTER)
			return stream_only_shows(stream) ? show_call(stream, KIND_ENTER, rec) :
							   put_enter(stream, rec);
		if (rec->type == RECORD_CALL)
			return stream_only_shows(stream) ? show_call(stream, KIND_CALL, rec) :
							   put_call(stream, rec);
		if (rec->type == RECORD_USDT)
			return put_usdt(stream, rec);
		if (rec->type == RECORD_FILE_OP)
			return put_file_op(stream, rec);
		if (rec->type == RECORD_WAIT)
			return put_wait(stream, rec);
	}
	return stream->totals.ended ? 0 : stream_enter(stream, STAGE_TALLY, rec);
}

int stream_put_tally(struct stream *stream, const struct iotrace_tally *tally)
{
	struct view *view = stream->view;

	stream->events_seen += tally->count;
	totals_add_tally(&stream->totals, tally);
	if (!view->done && !view->error)
		view->put_tally(view, stream, tally);
	return 0;
}

void stream_skip(struct stream *stream, u64 events, u64 lost, u64 last_ns)
{
	stream->events_seen += events;
	stream->lost_seen += lost;
	stream->totals.filtered += events + lost;
	stream->totals.end_ns = max_u64(stream->totals.end_ns, last_ns);
	stream->past_range |= events && stream->filter && last_ns > stream->filter->to_ns;
}

int stream_tick(struct stream *stream, u64 now_ns)
{
	int err = stream_release_calls(stream, now_ns);
	struct view *view = stream->view;

	if (view && view->tick && stream->context.begun && !view->done && !view->error)
		view->tick(view, stream, min_call_watermark(&stream->min_call, now_ns));
	return err;
}

void stream_flush(struct stream *stream)
{
	if (stream->recorder)
		stream->recorder->flush(stream->recorder);
	if (stream->view && stream->view->out)
		out_flush(stream->view->out);
}

bool stream_is_blocked(const struct stream *stream)
{
	const struct view *view = stream->view;

	return (stream->recorder && stream->recorder->out->error) ||
	       (view && (view->error || (view->out && view->out->error && !view->out->expendable)));
}

int stream_end(struct stream *stream)
{
	struct totals *totals = &stream->totals;
	struct view *view = stream->view;
	int err = stream_need_begin(stream, totals->end_ns);

	err = err ?: stream_release_calls(stream, UINT64_MAX);
	err = err ?: stream_release_notes(stream, UINT64_MAX);
	if (stream->filter)
		totals->end_ns = min_u64(totals->end_ns, stream->filter->to_ns);
	totals->end_ns = max_u64(totals->end_ns, stream->context.begin.rec.time_ns);
	totals->from_ns = min_u64(totals->from_ns, totals->end_ns);
	if (!err && totals->out_of_memory)
		err = fail_memory();
	if (!err && view && view->end && !view->error)
		view->end(view, stream);
	stream_flush(stream);
	if (stream->filter && !stream->is_glimpse)
		where_doubt(&stream->filter->where);
	if (totals->of_kind[KIND_UNKNOWN_EVENT] && !stream->is_glimpse)
		say("%llu skipped, since this release does not know their kind of event; use a newer iotracectl",
		    totals->of_kind[KIND_UNKNOWN_EVENT]);
	return err ?: view ? view->error : 0;
}

void stream_deinit(struct stream *stream)
{
	totals_deinit(&stream->totals);
	lineage_deinit(&stream->lineage);
	min_call_deinit(&stream->min_call);
	context_deinit(&stream->context);
}
