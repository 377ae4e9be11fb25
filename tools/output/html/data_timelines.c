// SPDX-License-Identifier: GPL-2.0
/* What timeline.js draws. */
#include "base/array.h"
#include "output/html/data.h"

/* For the texts of the events that are kept; the numbers are bounded by their count. */
#define WHOLE_ROOM    (800 << 10)
#define CLOSE_UP_ROOM (200 << 10)

/* first row, count in that row, ... */
static void put_rows(struct json *json, const u64 *rows)
{
	size_t first = 0, end = TIMELINE_ROWS;

	while (end && !rows[end - 1])
		end--;
	while (first < end && !rows[first])
		first++;
	json_u64(json, NULL, first);
	while (first < end)
		json_u64(json, NULL, rows[first++]);
}

/* [ios, bytes, errors, time in flight, [rows that ended], [rows that went on]] */
static void put_tally(struct json *json, const struct tally *tally, u64 busy_ns, const u32 *open)
{
	u64 open_rows[TIMELINE_ROWS];

	for (size_t row = 0; row < TIMELINE_ROWS; row++)
		open_rows[row] = open[row];
	json_open(json, NULL, '[');
	json_u64(json, NULL, tally->ios);
	json_u64(json, NULL, tally->bytes);
	json_u64(json, NULL, tally->errors);
	json_u64(json, NULL, busy_ns);
	json_open(json, NULL, '[');
	put_rows(json, tally->rows);
	json_close(json, ']');
	json_open(json, NULL, '[');
	put_rows(json, open_rows);
	json_close(json, ']');
	json_close(json, ']');
}

/* Each is [lost, waiting time, a tally for each kind of I/O]. */
static void put_columns(struct json *json, const struct timeline *timeline)
{
	struct sweep sweep = { 0 };

	json_open(json, "columns", '[');
	for (size_t at = 0; at < timeline->count; at++) {
		timeline_sweep(timeline, at, &sweep);
		json_open(json, NULL, '[');
		json_u64(json, NULL, timeline->columns[at].lost);
		json_u64(json, NULL, sweep.busy_ns[LASTING_WAIT]);
		for (enum lasting_kind kind = 0; kind < LASTING_IO_KINDS; kind++)
			put_tally(json, &timeline->columns[at].tallies[kind], sweep.busy_ns[kind],
				  sweep.open_rows[kind]);
		json_close(json, ']');
	}
	json_close(json, ']');
}

static void put_optional(struct json *json, u64 value)
{
	if (value == UINT64_MAX)
		json_literal(json, NULL, "null");
	else
		json_u64(json, NULL, value);
}

/* [kind, end, whole time, doubts, queue, sector, bytes, held, file, what, owner, callers] */
static void put_event(struct page_data *data, const struct slow_event *slow)
{
	struct json *json = &data->json;
	const char *text = slow->texts;

	json_open(json, NULL, '[');
	json_u64(json, NULL, slow->kind);
	data_time(data, NULL, slow->end_ns);
	json_u64(json, NULL, slow->whole_ns);
	json_u64(json, NULL, slow->doubts);
	put_optional(json, slow->queue_ns);
	put_optional(json, slow->sector);
	json_u64(json, NULL, slow->bytes);
	json_u64(json, NULL, slow->held_ns);
	data_word(data, slow->file, strlen(slow->file));
	for (int i = 0; i < SLOW_TEXTS; i++, text += strlen(text) + 1)
		data_word(data, text, strlen(text));
	json_close(json, ']');
}

static int compare_events(const void *left, const void *right)
{
	const struct slow_event *a = *(const void *const *)left, *b = *(const void *const *)right;

	return compare_u64(&b->whole_ns, &a->whole_ns) ?: compare_u64(&a->end_ns, &b->end_ns);
}

/* The longest come first, as room for names may run out. */
static int put_events(struct page_data *data, const struct timeline *timeline)
{
	const void **all = calloc(TIMELINE_COLUMNS, KEPT_COUNT * sizeof(void *));
	size_t count = 0;

	if (!all)
		return fail_memory();
	for (size_t at = 0; at < timeline->count; at++)
		for (size_t i = 0; i < KEPT_COUNT; i++)
			if (timeline->columns[at].kept[i])
				all[count++] = timeline->columns[at].kept[i];
	array_sort(all, count, sizeof(void *), compare_events);
	json_open(&data->json, "events", '[');
	for (size_t i = 0; i < count; i++)
		put_event(data, all[i]);
	json_close(&data->json, ']');
	free(all);
	return 0;
}

static int put_timeline(struct page_data *data, const char *key, const struct timeline *timeline,
			s64 room)
{
	struct json *json = &data->json;
	int err;

	if (!timeline->count)
		return 0;
	data->room = room;
	json_open(json, key, '{');
	data_time(data, "origin", timeline_origin_ns(timeline));
	json_u64(json, "width", timeline->width_ns);
	put_columns(json, timeline);
	err = put_events(data, timeline);
	json_close(json, '}');
	return err;
}

/* Its start and end, and the range that the page opens with. */
static void put_trigger(struct page_data *data, const struct record_trigger *trigger)
{
	struct time_range range = charts_range_around(trigger);

	json_open(&data->json, "trigger", '{');
	data_time(data, "start", trigger->start_ns);
	data_time(data, "end", trigger->rec.time_ns);
	data_time(data, "from", range.from_ns);
	data_time(data, "to", range.to_ns);
	json_close(&data->json, '}');
}

int data_add_timelines(struct page_data *data, const struct report *report)
{
	const struct record_trigger *trigger = context_trigger(&report->stream->context);
	const struct charts *charts = report->model->charts;
	struct json *json = &data->json;
	int err = 0;

	json_u64(json, "listed", TIMELINE_SLOWEST);
	json_open(json, "floors", '[');
	for (size_t row = 0; row < TIMELINE_ROWS; row++)
		json_u64(json, NULL, charts->timeline.floors[row]);
	json_close(json, ']');
	if (charts->unended.has_overflowed && charts->unended.stuck.count)
		json_u64(json, "mostStuck", UNENDED_MAX);
	if (trigger && report_model_covers(report->model, trigger)) {
		put_trigger(data, trigger);
		err = put_timeline(data, "closeUp", &charts->close_up, CLOSE_UP_ROOM);
	}
	return err ?: put_timeline(data, "whole", &charts->timeline, WHOLE_ROOM);
}
