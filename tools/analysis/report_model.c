// SPDX-License-Identifier: GPL-2.0
#include "analysis/profile.h"
#include "analysis/report_model.h"
#include "base/error.h"

const struct report_list report_lists[LIST_COUNT] = {
	[LIST_SLOWEST] = { "slow", "Slowest I/Os", .ranked = true, .timed = true },
	[LIST_FAILED] = { "failed", "Failed I/Os", .timed = true },
	[LIST_STUCK] = { "stuck", "Stuck I/Os" },
	[LIST_LONGEST] = { .ranked = true },
};

/* Whether a trace with these BEGIN_ flags has what the table needs. */
static bool by_is_possible(enum by by, u32 begin_flags)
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

static bool report_model_follows_calls(const struct report_model *model)
{
	return model->charts || report_model_has(model, BY_FUNCTION);
}

/* For the parts that ask which call made the I/O. */
static int report_model_attribute(struct report_model *model, struct context *context,
				  const struct iotrace_rec_io *io)
{
	struct origin origin = calltree_origin(&model->tree, io);
	int err = model->charts ? charts_add_io(model->charts, context, io, origin.call) : 0;

	if (err || !report_model_has(model, BY_FUNCTION))
		return err;
	return profile_add_io(&model->tables[BY_FUNCTION], context, io, &origin);
}

static int report_model_io(struct report_model *model, struct stream *stream,
			   const struct iotrace_rec_io *io)
{
	struct context *context = &stream->context;
	int err = 0;

	for (enum by by = 0; by < BY_COUNT && !err; by++)
		if (report_model_has(model, by) && by != BY_FUNCTION && by != BY_PROBE)
			err = groups_put_io(&model->tables[by], stream, io);
	if (!err && report_model_follows_calls(model) && !stream_is_covered(stream, io))
		err = report_model_attribute(model, context, io);
	if (!err && io->error)
		err = samples_offer(&model->lists[LIST_FAILED], context, &io->rec, 0);
	if (err || (io->flags & IOTRACE_IO_NO_START))
		return err;
	return samples_offer(&model->lists[LIST_SLOWEST], context, &io->rec,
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
	int err = 0;

	if (report_model_has(model, BY_FUNCTION))
		err = profile_add_call(&model->tables[BY_FUNCTION], context, call,
				       calltree_ended_by(&model->tree, call));
	if (err || !(context->begin.flags & BEGIN_NO_DISKS) || !call_is_timed(call))
		return err;
	return samples_offer(&model->lists[LIST_LONGEST], context, &call->rec,
			     call->rec.time_ns - call->start_ns);
}

/* @note is NULL after the last. */
static int report_model_note(struct report_model *model, const struct stream *stream,
			     const struct iotrace_rec *note)
{
	struct excerpt_focus focus = { stream_start_ns(stream), stream->totals.end_ns, model->lists,
				       LIST_COUNT };

	return note ? excerpt_add(&model->notes, note, &focus) :
		      excerpt_finish(&model->notes, &focus);
}

static void report_model_put(struct view *view, struct stream *stream,
			     const struct iotrace_rec *rec)
{
	struct report_model *model = (struct report_model *)view;
	struct context *context = &stream->context;
	int err = 0;

	switch (record_kind(rec)) {
	case KIND_IO:
		err = report_model_io(model, stream, (const void *)rec);
		break;
	case KIND_USDT:
		if (report_model_has(model, BY_PROBE))
			err = report_model_usdt(model, context, (const void *)rec);
		break;
	case KIND_CALL:
		err = report_model_call(model, context, (const void *)rec);
		break;
	case KIND_WAITING:
	case KIND_OLDER:
		err = samples_offer(&model->lists[LIST_STUCK], context, rec, 0);
		break;
	case KIND_NOTE:
		err = report_model_note(model, stream, rec);
		break;
	case KIND_LOST:
		if (model->charts)
			timeline_add_lost(&model->charts->timeline, (const void *)rec);
		break;
	case KIND_SUBMIT:
	case KIND_DROP:
	case KIND_ENTER:
	case KIND_BEGIN:
	case KIND_RENAME:
	case KIND_DIRTY:
	case KIND_FIRST_NOT_SHOWN ... KIND_UNKNOWN:
		break;
	}
	if (!err && report_model_follows_calls(model))
		err = calltree_put(&model->tree, rec);
	view->error = err;
}

static void report_model_end(struct view *view, struct stream *stream)
{
	struct report_model *model = (struct report_model *)view;

	model->from_ns = stream_start_ns(stream);
	model->to_ns = max_u64(stream->totals.end_ns, model->from_ns);
	for (enum by by = 0; by < BY_COUNT; by++)
		groups_sort(&model->tables[by]);
	if (model->charts)
		flame_sort_lightest_first(charts_flame(model->charts));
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
	};
	for (enum report_list_id id = 0; id < LIST_COUNT; id++)
		model->lists[id].limit = limit;
	for (enum by by = 0; by < BY_COUNT; by++) {
		bool has = sort == MEASURE_NAME || (by_kinds[by].measures & MEASURE_BIT(sort));

		model->tables[by].by = by;
		model->tables[by].sort = has ? sort : by_kinds[by].sort;
	}
}

int report_model_add_charts(struct report_model *model)
{
	model->charts = calloc(1, sizeof(*model->charts));
	return model->charts ? 0 : fail_memory();
}

void report_model_deinit(struct report_model *model)
{
	for (enum by by = 0; by < BY_COUNT; by++)
		groups_clear(&model->tables[by]);
	for (enum report_list_id id = 0; id < LIST_COUNT; id++)
		samples_clear(&model->lists[id]);
	excerpt_deinit(&model->notes);
	if (model->charts)
		charts_deinit(model->charts);
	free(model->charts);
	calltree_deinit(&model->tree);
}
