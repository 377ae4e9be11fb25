// SPDX-License-Identifier: GPL-2.0
#include "analysis/diff_side.h"

#define FIRST_SLICE_NS NSEC_PER_MSEC

/* Ends the slice that is being filled. */
static int side_settle(struct diff_side *side)
{
	int err = course_settle(&side->total, side->last, &side->bytes);

	for (enum by by = 0; by < BY_COUNT; by++) {
		struct groups *table = &side->model.tables[by];

		err = err ?: groups_settle(table);
		for (struct group *group = table->table; group && !err; group = group->hh.next)
			err = course_settle(group, side->last, &table->bytes);
	}
	return err;
}

static int side_halve(struct diff_side *side)
{
	int err = 0;

	course_halve(side->total.course);
	for (enum by by = 0; by < BY_COUNT; by++)
		for (struct group *row = side->model.tables[by].table; row; row = row->hh.next)
			course_halve(row->course);
	for (size_t i = 1; i < COURSE_SLICES && !err; i++) {
		err = histogram_merge(&side->times[i / 2], &side->times[i], &side->bytes);
		histogram_deinit(&side->times[i], &side->bytes);
		side->times[i] = (struct histogram){ 0 };
	}
	side->slice_ns *= 2;
	side->last /= 2;
	return err;
}

/* A slice includes its end. A time that runs backwards, as after damage, stays in the present one. */
static int side_advance(struct diff_side *side, u64 time_ns)
{
	u64 since_ns = time_ns > side->from_ns ? time_ns - side->from_ns - 1 : 0;
	int err;

	if (since_ns / side->slice_ns <= side->last)
		return 0;
	err = side_settle(side);
	while (!err && since_ns / side->slice_ns >= COURSE_SLICES)
		err = side_halve(side);
	side->last = err ? side->last : since_ns / side->slice_ns;
	return err;
}

static int side_begin(struct view *view, struct stream *stream)
{
	struct diff_side *side = (struct diff_side *)view;
	struct report_model *model = &side->model;
	int err = model->view.begin(&model->view, stream);

	side->from_ns = stream_start_ns(stream);
	/* When a table is full, this chooses the rows that stay. */
	for (enum by by = 0; by < BY_COUNT; by++)
		model->tables[by].sort = model->has_waits ? MEASURE_WAIT : MEASURE_LATENCY;
	return err;
}

static int side_add_io(struct diff_side *side, const struct iotrace_rec_io *io)
{
	int err = group_add_io(&side->total, io, GROUP_WHOLE, &side->bytes);

	if (err || (io->flags & IOTRACE_IO_NO_START))
		return err;
	return histogram_add(&side->times[side->last], io_main_ns(io, GROUP_WHOLE), &side->bytes);
}

static int side_add_wait(struct diff_side *side, const struct record_wait *wait)
{
	side->total.waits++;
	side->total.wait_ns += wait->duration_ns;
	return histogram_add(&side->total.times[TIME_WAIT], wait->duration_ns, &side->bytes);
}

static void side_put(struct view *view, struct stream *stream, const struct iotrace_rec *rec)
{
	struct diff_side *side = (struct diff_side *)view;
	struct view *inner = &side->model.view;
	enum record_kind kind = record_kind(rec);
	int err = kind_class(kind) == CLASS_EVENT ? side_advance(side, rec->time_ns) : 0;

	if (!err && kind == KIND_IO && !stream_is_covered(stream, (const void *)rec))
		err = side_add_io(side, (const void *)rec);
	else if (!err && kind == KIND_WAIT)
		err = side_add_wait(side, (const void *)rec);
	if (!err)
		inner->put(inner, stream, rec);
	view->error = err ?: inner->error;
}

static void side_end(struct view *view, struct stream *stream)
{
	struct diff_side *side = (struct diff_side *)view;
	struct view *inner = &side->model.view;
	u64 left_ns;

	inner->end(inner, stream);
	view->error = inner->error ?: side_advance(side, side->model.to_ns) ?: side_settle(side);
	left_ns = diff_side_ns(side);
	for (size_t i = 0; i <= side->last; i++) {
		side->lengths[i] = min_u64(left_ns, side->slice_ns);
		left_ns -= side->lengths[i];
	}
}

int diff_side_init(struct diff_side *side, struct stream *stream, u32 tables, bool with_flames)
{
	static const struct record_trigger no_trigger;

	*side = (struct diff_side){
		.view = { .begin = side_begin, .put = side_put, .end = side_end },
		.stream = stream,
		.slice_ns = FIRST_SLICE_NS,
	};
	stream->view = &side->view;
	report_model_init(&side->model, tables, MEASURE_COUNT, 1);
	side->model.tables[BY_PROCESS].joins_processes = true;
	return with_flames ? report_model_add_charts(&side->model, &no_trigger) : 0;
}

void diff_side_deinit(struct diff_side *side)
{
	for (size_t i = 0; i < COURSE_SLICES; i++)
		histogram_deinit(&side->times[i], &side->bytes);
	group_deinit(&side->total, &side->bytes);
	report_model_deinit(&side->model);
}
