// SPDX-License-Identifier: GPL-2.0
#include "analysis/profile.h"
#include "analysis/report_model.h"
#include "base/error.h"

const struct report_list report_lists[LIST_COUNT] = {
	[LIST_SLOWEST] = { "slow", "Slowest I/Os", .ranked = true, .timed = true },
	[LIST_FAILED] = { "failed", "Failed I/Os", .timed = true },
	[LIST_STUCK] = { "stuck", "Stuck I/Os" },
	[LIST_STALLS] = { "waiting", "Stuck waits" },
	[LIST_CALLS] = { "slow_call", "Slowest calls", .ranked = true, .timed = true,
			 .tables = BY_BIT(BY_FUNCTION) | BY_BIT(BY_VALUE) },
};

static int refuse_table(const struct by_kind *kind, u32 begin_flags)
{
	const char *flag = kind->flag ?: begin_flags & BEGIN_NO_DISKS ? "--disk" : NULL;

	if (!flag)
		return fail(
			"the recording is from a release that did not record the %s; record again, or choose another --by",
			kind->name);
	return fail(
		"the recording was made without %s, so it has nothing by %s; record again with %s, or choose another --by",
		flag, kind->name, flag);
}

static bool report_model_has(const struct report_model *model, enum by by)
{
	return model->wanted & BY_BIT(by);
}

/* The tables that can have most rows get most room. */
static void report_model_share_budget(struct report_model *model)
{
	const u32 small = BY_DISKS | BY_BIT(BY_COMM) | BY_BIT(BY_CAUSE) | BY_BIT(BY_CONTAINER) |
			  BY_BIT(BY_PROBE);
	size_t parts = __builtin_popcount(model->wanted & small) +
		       4 * __builtin_popcount(model->wanted & ~small);

	for (enum by by = 0; by < BY_COUNT && parts; by++)
		if (report_model_has(model, by))
			model->tables[by].budget =
				REPORT_MODEL_BUDGET / parts * (small & BY_BIT(by) ? 1 : 4);
}

static int report_model_expect_waits(struct report_model *model, bool has_waits)
{
	model->has_waits = has_waits;
	for (enum by by = 0; by < BY_COUNT; by++) {
		struct groups *table = &model->tables[by];

		table->waits = has_waits;
		if (!has_waits && report_model_has(model, by) && !grouping_has_cause(&table->by) &&
		    (MEASURES_OF_WAITS & MEASURE_BIT(table->sort)))
			return fail(
				"the recording was made without --waits, so it cannot be sorted by %s; record again with --waits, or choose another --sort",
				measures[table->sort].name);
	}
	return 0;
}

/* Gives a table the order that was asked for, if it has that column, or else its own. */
static int report_model_sort(struct report_model *model, struct groups *table, bool is_alone)
{
	u64 measures_had = grouping_measures(&table->by, true) | MEASURE_BIT(MEASURE_NAME);

	table->sort = grouping_columns(&table->by)->sort;
	if (measures_had & MEASURE_BIT(model->sort))
		table->sort = model->sort;
	else if (is_alone && model->sort != MEASURE_COUNT)
		return sort_parse(measures[model->sort].name, measures_had, &table->sort);
	/* In a tree of callers, a call's total would count the calls further down its branch twice. */
	if (table->sort == MEASURE_TOTAL && grouping_bits(&table->by) == BY_BIT(BY_STACK))
		table->sort = MEASURE_SELF;
	return 0;
}

static int report_model_begin(struct view *view, struct stream *stream)
{
	const struct record_begin *begin = &stream->context.begin;
	struct report_model *model = (struct report_model *)view;
	/* A header that was lost to damage leaves a BEGIN with neither. */
	u32 flags = begin->wall_ns || begin->flags ? begin->flags :
						     ~(BEGIN_NO_DISKS | BEGIN_FILE_OPS);
	u32 asked = model->wanted;
	int err = 0;

	for (enum by by = 0; by < BY_COUNT && !err; by++) {
		struct groups *table = &model->tables[by];
		const struct by_kind *lacking = grouping_fit(&table->by, flags);
		bool is_alone = asked == BY_BIT(by);

		if (lacking && is_alone)
			return refuse_table(lacking, begin->flags);
		/* Beside others, a table by owner is of I/O or of nothing. */
		if (lacking || (!is_alone && table->by.counts && !(BY_BIT(by) & BY_PROBES)))
			model->wanted &= ~BY_BIT(by);
		if (report_model_has(model, by) && grouping_is_of_probes(&table->by)) {
			model->of_probes |= BY_BIT(by);
			profile_attach(table, &model->tree, stream);
		}
		table->takes_newcomers = true;
		err = report_model_sort(model, table, is_alone);
	}
	report_model_share_budget(model);
	if (model->charts)
		charts_begin(model->charts, stream_start_ns(stream),
			     model->foreseen.rec.size ? &model->foreseen :
							context_trigger(&stream->context));
	return err ?: report_model_expect_waits(model, begin->flags & BEGIN_WAITS);
}

static bool report_model_follows_calls(const struct report_model *model)
{
	return model->charts || model->of_probes;
}

/* Among equals, one that the totals count says most. */
static void longest_offer(struct longest_io *longest, struct longest_io offered)
{
	if (offered.ns > longest->ns || (offered.ns == longest->ns && offered.kind < longest->kind))
		*longest = offered;
}

static int report_model_io(struct report_model *model, struct stream *stream,
			   const struct iotrace_rec_io *io)
{
	struct context *context = &stream->context;
	bool covered = stream_is_covered(stream, io);
	u64 whole_ns = io_main_ns(io, GROUP_WHOLE);
	int err = 0;

	for (u32 left = model->wanted & ~model->of_probes; left && !err; left &= left - 1)
		err = charge_io(&model->tables[__builtin_ctz(left)], stream, io);
	if (!err && model->charts && !covered)
		err = charts_add_io(model->charts, context, io,
				    calltree_origin(&model->tree, io).call);
	if (!err && !covered && !(io->flags & IOTRACE_IO_NO_START))
		err = histogram_add(&model->times, whole_ns, NULL);
	if (!err && io->error)
		err = samples_offer(&model->lists[LIST_FAILED], context, &io->rec, 0);
	longest_offer(&model->longest,
		      (struct longest_io){ whole_ns, covered ? LONGEST_COVERED : LONGEST_COUNTED });
	/* One I/O through a stack of devices takes one place. */
	if (err || (io->flags & IOTRACE_IO_NO_START) || io_is_beneath(io))
		return err;
	return samples_offer(&model->lists[LIST_SLOWEST], context, &io->rec, whole_ns);
}

static int report_model_wait(struct report_model *model, struct stream *stream,
			     const struct record_wait *wait)
{
	int err = verdict_put(&model->verdict, stream, wait);

	for (u32 left = model->wanted & ~model->of_probes; left && !err; left &= left - 1)
		err = charge_wait(&model->tables[__builtin_ctz(left)], &stream->context, wait);
	if (!err && model->charts)
		err = charts_add_wait(model->charts, &stream->context, &model->tree, wait);
	return err;
}

static int report_model_stuck(struct report_model *model, struct stream *stream,
			      const struct iotrace_rec *rec)
{
	struct context *context = &stream->context;
	u64 start_ns;
	int err = 0;

	if (model->charts &&
	    (rec->type == RECORD_OLDER || !stream_is_covered(stream, (const void *)rec)))
		err = unended_add(&model->charts->unended, context, rec);
	if (record_whole_span(rec, &start_ns))
		longest_offer(&model->longest,
			      (struct longest_io){ rec->time_ns - start_ns, LONGEST_STUCK });
	return err ?: samples_offer(&model->lists[LIST_STUCK], context, rec, 0);
}

static int report_model_follow(struct report_model *model)
{
	int err = model->charts ? charts_follow(model->charts, &model->renames) : 0;

	for (enum report_list_id id = 0; id < LIST_COUNT && !err; id++)
		err = samples_follow(&model->lists[id], &model->renames);
	model->renames_followed = model->renames.added;
	return err;
}

/* The I/Os that are listed catch up only at the end, or before the renames would be forgotten. */
static int report_model_rename(struct report_model *model, struct context *context,
			       const struct iotrace_rec_rename *rename)
{
	const char *from = context_content(context, IOTRACE_CONTENT_FILE, rename->from, NULL);
	const char *to = context_content(context, IOTRACE_CONTENT_FILE, rename->to, NULL);
	struct renames *renames = &model->renames;
	int err = 0;

	for (enum by by = 0; by < BY_COUNT && !err; by++)
		if (report_model_has(model, by))
			err = charge_rename(&model->tables[by], context, rename);
	if (err || !from || !to)
		return err;
	if (renames->added - model->renames_followed > RENAMES_BUDGET / 2 &&
	    rename->rec.time_ns > renames_last_ns(renames))
		err = report_model_follow(model);
	return err ?: renames_add(renames, rename->rec.time_ns, from, to);
}

static int report_model_call(struct report_model *model, struct context *context,
			     const struct record_hit *call)
{
	if (!call_is_timed(call))
		return 0;
	return samples_offer(&model->lists[LIST_CALLS], context, &call->rec,
			     call->rec.time_ns - call->start_ns);
}

/* Takes a FILE_OP or a CANCEL. */
static int report_model_file_use(struct report_model *model, struct context *context,
				 const struct iotrace_rec *rec)
{
	int err = 0;

	for (u32 left = model->wanted & ~model->of_probes; left && !err; left &= left - 1)
		err = charge_file_use(&model->tables[__builtin_ctz(left)], context, rec);
	if (err || rec->type != RECORD_FILE_OP)
		return err;
	return habits_put(&model->habits, context, (const void *)rec) ?:
		       report_model_call(model, context, (const void *)rec);
}

/* @note is NULL after the last. */
static int report_model_note(struct report_model *model, const struct stream *stream,
			     const struct iotrace_rec *note)
{
	const struct record_trigger *trigger = context_trigger(&stream->context);
	struct excerpt_focus focus = { stream_start_ns(stream), stream->totals.end_ns, model->lists,
				       LIST_COUNT, NULL };

	/* An incident's trigger is known ahead of its time, and must not draw notes before that. */
	if (trigger && trigger->start_ns <= focus.to_ns && trigger->rec.time_ns >= focus.from_ns)
		focus.trigger = trigger;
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
	case KIND_CALL:
	case KIND_SPAN:
		err = report_model_call(model, context, (const void *)rec);
		break;
	case KIND_FILE_OP:
	case KIND_CANCEL:
		err = report_model_file_use(model, context, rec);
		break;
	case KIND_WAIT:
		err = report_model_wait(model, stream, (const void *)rec);
		break;
	case KIND_STALL:
		err = verdict_put(&model->verdict, stream, (const void *)rec);
		err = err ?: samples_offer(&model->lists[LIST_STALLS], context, rec, 0);
		break;
	case KIND_WAITING:
	case KIND_OLDER:
		err = report_model_stuck(model, stream, rec);
		break;
	case KIND_RENAME:
		err = report_model_rename(model, context, (const void *)rec);
		break;
	case KIND_NOTE:
		err = report_model_note(model, stream, rec);
		break;
	case KIND_LOST:
		if (model->charts)
			charts_add_lost(model->charts, (const void *)rec);
		break;
	case KIND_USDT:
	case KIND_SUBMIT:
	case KIND_DROP:
	case KIND_RESUME:
	case KIND_ENTER:
	case KIND_BEGIN:
	case KIND_DIRTY:
	case KIND_FIRST_NOT_SHOWN ... KIND_UNKNOWN:
		break;
	}
	for (u32 left = model->of_probes; left && !err; left &= left - 1)
		err = profile_put(&model->tables[__builtin_ctz(left)], &model->tree, stream, rec);
	if (!err && report_model_follows_calls(model))
		err = calltree_put(&model->tree, rec);
	view->error = err;
}

static void report_model_end(struct view *view, struct stream *stream)
{
	struct report_model *model = (struct report_model *)view;

	model->from_ns = stream_start_ns(stream);
	model->to_ns = max_u64(stream->totals.end_ns, model->from_ns);
	habits_finish(&model->habits);
	if (!view->error && model->charts)
		view->error = charts_add_unended(model->charts, stream, &model->verdict.stalls);
	view->error = view->error ?: verdict_finish(&model->verdict, stream);
	for (enum by by = 0; by < BY_COUNT && !view->error; by++)
		view->error = charge_finish(&model->tables[by], &stream->context);
	if (!view->error && model->renames.added)
		view->error = report_model_follow(model);
	if (!view->error && model->charts)
		view->error = charts_finish(model->charts);
	view->error = view->error ?: report_model_note(model, stream, NULL);
}

void report_model_group(struct report_model *model, struct grouping by)
{
	model->tables[by.keys[0]].by = by;
}

void report_model_init(struct report_model *model, u32 wanted, enum measure_id sort, u64 samples)
{
	size_t limit = min_u64(samples ?: REPORT_MODEL_SAMPLES, REPORT_MODEL_SAMPLES_MAX);

	*model = (struct report_model){
		.view = { .begin = report_model_begin,
			  .put = report_model_put,
			  .end = report_model_end },
		.wanted = wanted,
		.sort = sort,
	};
	for (enum report_list_id id = 0; id < LIST_COUNT; id++)
		model->lists[id].limit = limit;
	for (enum by by = 0; by < BY_COUNT; by++)
		report_model_group(model, GROUPING(by));
}

int report_model_add_charts(struct report_model *model, const struct record_trigger *trigger)
{
	model->foreseen = *trigger;
	model->charts = calloc(1, sizeof(*model->charts));
	return model->charts ? 0 : fail_memory();
}

void report_model_deinit(struct report_model *model)
{
	for (enum by by = 0; by < BY_COUNT; by++)
		groups_deinit(&model->tables[by]);
	for (enum report_list_id id = 0; id < LIST_COUNT; id++)
		samples_clear(&model->lists[id]);
	habits_deinit(&model->habits);
	verdict_deinit(&model->verdict);
	histogram_deinit(&model->times, NULL);
	renames_deinit(&model->renames);
	excerpt_deinit(&model->notes);
	if (model->charts)
		charts_deinit(model->charts);
	free(model->charts);
	calltree_deinit(&model->tree);
}
