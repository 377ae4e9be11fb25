// SPDX-License-Identifier: GPL-2.0
#include "analysis/report_model.h"
#include "base/error.h"

bool by_is_possible(enum by by, u32 begin_flags)
{
	return by_kinds[by].needs ? begin_flags & by_kinds[by].needs :
				    !(begin_flags & BEGIN_NO_DISKS);
}

static bool gather_has(const struct gather *gather, enum by by)
{
	return gather->wanted & BY_BIT(by);
}

static int gather_begin(struct view *view, struct stream *stream)
{
	const struct record_begin *begin = &stream->context.begin;
	struct gather *gather = (struct gather *)view;
	/* A header that was lost to damage leaves a BEGIN with neither. */
	bool flags_known = begin->wall_ns || begin->flags;

	for (enum by by = 0; by < BY_COUNT && flags_known; by++) {
		if (by_is_possible(by, begin->flags))
			continue;
		if (gather->wanted == BY_BIT(by))
			return fail(
				"the recording was made without %s, so it has nothing by %s; record again with %s, or choose another --by",
				by_kinds[by].flag, by_kinds[by].name, by_kinds[by].flag);
		gather->wanted &= ~BY_BIT(by);
	}
	for (enum by by = 0; by < BY_COUNT; by++)
		if (gather_has(gather, by))
			gather->tables[by].budget =
				GATHER_BUDGET / __builtin_popcount(gather->wanted);
	return 0;
}

static int gather_io(struct gather *gather, struct stream *stream, const struct iotrace_rec_io *io)
{
	int err = 0;

	for (enum by by = 0; by < BY_COUNT && !err; by++)
		if (gather_has(gather, by) && by != BY_FUNCTION && by != BY_PROBE)
			err = groups_put_io(&gather->tables[by], stream, io);
	if (!err && io->error)
		err = samples_offer(&gather->failed, &stream->context, &io->rec, 0);
	if (err || (io->flags & IOTRACE_IO_NO_START))
		return err;
	return samples_offer(&gather->slowest, &stream->context, &io->rec,
			     io->rec.time_ns - io->start_ns);
}

static int gather_usdt(struct gather *gather, struct context *context, const struct record_hit *hit)
{
	struct groups *probes = &gather->tables[BY_PROBE];
	struct group *group = group_of_name(probes, context, hit->scope, hit->name);

	if (!group)
		return ERR_FAILED;
	group->calls++;
	return groups_trim(probes);
}

static int gather_call(struct gather *gather, struct context *context,
		       const struct record_hit *call)
{
	if (!(context->begin.flags & BEGIN_NO_DISKS) || !call_is_timed(call))
		return 0;
	return samples_offer(&gather->longest, context, &call->rec,
			     call->rec.time_ns - call->start_ns);
}

/* @note is NULL after the last. */
static int gather_note(struct gather *gather, const struct stream *stream,
		       const struct iotrace_rec *note)
{
	const struct samples *lists[] = { &gather->slowest, &gather->failed, &gather->stuck,
					  &gather->longest, NULL };
	struct excerpt_focus focus = { stream_start_ns(stream), stream->totals.end_ns, lists };

	return note ? excerpt_add(&gather->notes, note, &focus) :
		      excerpt_finish(&gather->notes, &focus);
}

static void gather_put(struct view *view, struct stream *stream, const struct iotrace_rec *rec)
{
	struct gather *gather = (struct gather *)view;
	struct context *context = &stream->context;
	int err = 0;

	if (rec->type == IOTRACE_REC_IO)
		err = gather_io(gather, stream, (const void *)rec);
	else if (rec->type == RECORD_USDT && gather_has(gather, BY_PROBE))
		err = gather_usdt(gather, context, (const void *)rec);
	else if (rec->type == IOTRACE_REC_WAITING || rec->type == RECORD_OLDER)
		err = samples_offer(&gather->stuck, context, rec, 0);
	else if (rec->type == IOTRACE_REC_NOTE)
		err = gather_note(gather, stream, rec);
	else if (rec->type == RECORD_CALL)
		err = gather_call(gather, context, (const void *)rec);
	if (!err && gather_has(gather, BY_FUNCTION))
		err = nesting_put(&gather->nesting, &gather->tables[BY_FUNCTION], stream, rec);
	view->error = err;
}

static void gather_end(struct view *view, struct stream *stream)
{
	struct gather *gather = (struct gather *)view;

	gather->from_ns = stream_start_ns(stream);
	gather->to_ns = max_u64(stream->totals.end_ns, gather->from_ns);
	for (enum by by = 0; by < BY_COUNT; by++)
		groups_sort(&gather->tables[by]);
	view->error = gather_note(gather, stream, NULL);
}

void gather_init(struct gather *gather, u32 wanted, enum measure_id sort, u64 samples)
{
	size_t limit = min_u64(samples ?: GATHER_SAMPLES, GATHER_SAMPLES_MAX);

	*gather = (struct gather){
		.view = { .begin = gather_begin, .put = gather_put, .end = gather_end },
		.wanted = wanted,
		.slowest.limit = limit,
		.failed.limit = limit,
		.stuck.limit = limit,
		.longest.limit = limit,
	};
	for (enum by by = 0; by < BY_COUNT; by++) {
		bool has = sort == MEASURE_NAME || (by_kinds[by].measures & MEASURE_BIT(sort));

		gather->tables[by].by = by;
		gather->tables[by].sort = has ? sort : by_kinds[by].sort;
	}
}

void gather_deinit(struct gather *gather)
{
	for (enum by by = 0; by < BY_COUNT; by++)
		groups_clear(&gather->tables[by]);
	samples_clear(&gather->slowest);
	samples_clear(&gather->failed);
	samples_clear(&gather->stuck);
	samples_clear(&gather->longest);
	excerpt_deinit(&gather->notes);
	nesting_deinit(&gather->nesting);
}
