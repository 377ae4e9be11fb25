// SPDX-License-Identifier: GPL-2.0
#include "analysis/report_model.h"
#include "base/error.h"

bool by_is_possible(enum by by, u32 begin_flags)
{
	return by_kinds[by].needs ? begin_flags & by_kinds[by].needs :
				    !(begin_flags & BEGIN_NO_DISKS);
}

static bool report_model_has(const struct report_model *model, enum by by)
{
	return model->wanted & BY_BIT(by);
}

static int report_model_begin(struct view *view, struct stream *stream)
{
	const struct record_begin *begin = &stream->context.begin;
	struct report_model *model = (struct report_model *)view;
	/* A header that was lost to damage leaves a BEGIN with neither. */
	bool flags_known = begin->wall_ns || begin->flags;

	for (enum by by = 0; by < BY_COUNT && flags_known; by++) {
		if (by_is_possible(by, begin->flags))
			continue;
		if (model->wanted == BY_BIT(by))
			return fail(
				"the recording was made without %s, so it has nothing by %s; record again with %s, or choose another --by",
				by_kinds[by].flag, by_kinds[by].name, by_kinds[by].flag);
		model->wanted &= ~BY_BIT(by);
	}
	for (enum by by = 0; by < BY_COUNT; by++)
		if (report_model_has(model, by))
			model->tables[by].budget =
				REPORT_MODEL_BUDGET / __builtin_popcount(model->wanted);
	return 0;
}

static int report_model_io(struct report_model *model, struct stream *stream,
			   const struct iotrace_rec_io *io)
{
	int err = 0;

	for (enum by by = 0; by < BY_COUNT && !err; by++)
		if (report_model_has(model, by) && by != BY_FUNCTION && by != BY_PROBE)
			err = groups_put_io(&model->tables[by], stream, io);
	if (!err && io->error)
		err = samples_offer(&model->failed, &stream->context, &io->rec, 0);
	if (err || (io->flags & IOTRACE_IO_NO_START))
		return err;
	return samples_offer(&model->slowest, &stream->context, &io->rec,
			     io->rec.time_ns - io->start_ns);
}

static int report_model_usdt(struct report_model *model, struct context *context,
			     const struct record_hit *hit)
{
	struct groups *probes = &model->tables[BY_PROBE];
	struct group *group = group_of_name(probes, context, hit->scope, hit->name);

	if (!group)
		return ERR_FAILED;
	group->calls++;
	return groups_trim(probes);
}

static int report_model_call(struct report_model *model, struct context *context,
			     const struct record_hit *call)
{
	if (!(context->begin.flags & BEGIN_NO_DISKS) || !call_is_timed(call))
		return 0;
	return samples_offer(&model->longest, context, &call->rec,
			     call->rec.time_ns - call->start_ns);
}

/* @note is NULL after the last. */
static int report_model_note(struct report_model *model, const struct stream *stream,
			     const struct iotrace_rec *note)
{
	const struct samples *lists[] = { &model->slowest, &model->failed, &model->stuck,
					  &model->longest, NULL };
	struct excerpt_focus focus = { stream_start_ns(stream), stream->totals.end_ns, lists };

	return note ? excerpt_add(&model->notes, note, &focus) :
		      excerpt_finish(&model->notes, &focus);
}

static void report_model_put(struct view *view, struct stream *stream,
			     const struct iotrace_rec *rec)
{
	struct report_model *model = (struct report_model *)view;
	struct context *context = &stream->context;
	int err = 0;

	if (rec->type == IOTRACE_REC_IO)
		err = report_model_io(model, stream, (const void *)rec);
	else if (rec->type == RECORD_USDT && report_model_has(model, BY_PROBE))
		err = report_model_usdt(model, context, (const void *)rec);
	else if (rec->type == IOTRACE_REC_WAITING || rec->type == RECORD_OLDER)
		err = samples_offer(&model->stuck, context, rec, 0);
	else if (rec->type == IOTRACE_REC_NOTE)
		err = report_model_note(model, stream, rec);
	else if (rec->type == RECORD_CALL)
		err = report_model_call(model, context, (const void *)rec);
	if (!err && report_model_has(model, BY_FUNCTION))
		err = nesting_put(&model->nesting, &model->tables[BY_FUNCTION], stream, rec);
	view->error = err;
}

static void report_model_end(struct view *view, struct stream *stream)
{
	struct report_model *model = (struct report_model *)view;

	model->from_ns = stream_start_ns(stream);
	model->to_ns = max_u64(stream->totals.end_ns, model->from_ns);
	for (enum by by = 0; by < BY_COUNT; by++)
		groups_sort(&model->tables[by]);
	view->error = report_model_note(model, stream, NULL);
}

void report_model_init(struct report_model *model, u32 wanted, enum measure_id sort, u64 samples)
{
	size_t limit = min_u64(samples ?: REPORT_MODEL_SAMPLES, REPORT_MODEL_SAMPLES_MAX);

	*model = (struct report_model){
		.view = { .begin = report_model_begin,
			  .put = report_model_put,
			  .end = report_model_end },
		.wanted = wanted,
		.slowest.limit = limit,
		.failed.limit = limit,
		.stuck.limit = limit,
		.longest.limit = limit,
	};
	for (enum by by = 0; by < BY_COUNT; by++) {
		bool has = sort == MEASURE_NAME || (by_kinds[by].measures & MEASURE_BIT(sort));

		model->tables[by].by = by;
		model->tables[by].sort = has ? sort : by_kinds[by].sort;
	}
}

void report_model_deinit(struct report_model *model)
{
	for (enum by by = 0; by < BY_COUNT; by++)
		groups_clear(&model->tables[by]);
	samples_clear(&model->slowest);
	samples_clear(&model->failed);
	samples_clear(&model->stuck);
	samples_clear(&model->longest);
	excerpt_deinit(&model->notes);
	nesting_deinit(&model->nesting);
}
