// SPDX-License-Identifier: GPL-2.0
/* The report as data for report.js. */
#include <stdio.h>

#include "output/html/data.h"
#include "output/summary.h"
#include "event/notes.h"

#define TABLE_ROOM (60 << 10)
#define LIST_ROOM  (40 << 10)
#define NOTES_ROOM (200 << 10)
#define TEXT_SIZE  500
#define LINE_SIZE  1000
/* For the further lines of notes. A long traceback keeps its two ends, where the cause is. */
#define LINES_ROOM   (150 << 10)
#define LINES_AT_END 20
/* Unless --limit says otherwise. */
#define TABLE_ROWS 50

/* [whether it is a warning, title, text] */
static void put_line(void *page, const struct report_line *line)
{
	bool warns = line->places & LINE_IN_WARNINGS;
	struct page_data *data = page;
	struct event_text text;

	if (!warns && !(line->places & LINE_IN_FACTS))
		return;
	text.len = 0;
	event_text_add(&text, line->lead ?: "");
	for (size_t i = 0; line->words && i < line->words->count; i++) {
		event_text_add(&text, text.len ? " " : "");
		event_text_add(&text, line->words->items[i]);
	}
	event_text_add(&text, text.len && line->text ? " " : "");
	json_open(&data->json, NULL, '[');
	json_bool(&data->json, NULL, warns);
	json_string(&data->json, NULL, line->lead ? "" : line->title);
	data_text(data, NULL, event_text_add(&text, line->text ?: ""), LINE_SIZE);
	json_close(&data->json, ']');
}

/* [label, then for each column its text and its value] */
static void put_row(struct page_data *data, const struct stats_table *table,
		    const struct group *group)
{
	struct event_text words;

	json_open(&data->json, NULL, '[');
	data_text(data, NULL, row_label(&words, &table->groups->by, group), TEXT_SIZE);
	for (enum measure_id id = MEASURE_NAME + 1; id < MEASURE_COUNT; id++) {
		u64 value;

		if (!(table->columns & MEASURE_BIT(id)))
			continue;
		group_measure(group, id, &value);
		data_text(data, NULL, stats_table_cell(table, group, id).text, NUMBER_SIZE);
		json_u64(&data->json, NULL, value);
		data->room -= 16;
	}
	json_close(&data->json, ']');
}

static void put_table(void *page, struct stats_table *table)
{
	const struct grouping *by = &table->groups->by;
	enum measure_id sort = table->groups->sort;
	const struct group *group = NULL;
	struct page_data *data = page;
	struct json *json = &data->json;
	char title[NUMBER_SIZE];
	u64 shown = 0;

	if (!groups_count(table->groups))
		return;
	snprintf(title, sizeof(title), "%.16s%s%.16s", grouping_key_name(by, 0, true).text,
		 by->is_pair ? ROW_LABEL_BETWEEN : "",
		 by->is_pair ? grouping_key_name(by, 1, true).text : "");
	table->columns |= MEASURE_BIT(sort);
	data->room = TABLE_ROOM;
	json_open(json, NULL, '{');
	json_string(json, "type", "table");
	json_string(json, "by", grouping_name(by, " and ").text);
	json_string(json, "title", title);
	json_string(json, "sort", sort == MEASURE_NAME ? title : measures[sort].title);
	json_open(json, "columns", '[');
	for (enum measure_id id = MEASURE_NAME + 1; id < MEASURE_COUNT; id++)
		if (table->columns & MEASURE_BIT(id))
			json_string(json, NULL, measures[id].title);
	json_close(json, ']');
	json_open(json, "rows", '[');
	while (data->room > 0 && (group = stats_table_next(table, group, &shown)))
		put_row(data, table, group);
	json_close(json, ']');
	json_u64(json, "more", groups_count(table->groups) - shown);
	json_close(json, '}');
}

static void items_open(struct page_data *data, const char *type, u64 seen, s64 room)
{
	data->room = room;
	json_string(&data->json, "type", type);
	json_u64(&data->json, "seen", seen);
	json_open(&data->json, "items", '[');
}

static void items_close(struct page_data *data)
{
	json_close(&data->json, ']');
	json_close(&data->json, '}');
}

/* Each item is [time, text], and in a ranked list its weight. The slowest I/Os come from the timeline, for any range of it. */
static void put_list(void *page, const struct report_list *list, const struct samples *samples)
{
	struct page_data *data = page;
	struct event_text words;

	if (list == &report_lists[LIST_SLOWEST])
		return;
	json_open(&data->json, NULL, '{');
	json_string(&data->json, "id", list->name);
	json_string(&data->json, "title", list->title);
	items_open(data, "list", samples->seen, LIST_ROOM);
	for (size_t i = 0; i < samples->count && data->room > 0; i++) {
		json_open(&data->json, NULL, '[');
		data_time(data, NULL, samples->items[i]->rec->time_ns);
		data_text(data, NULL, report_item_text(&words, samples->items[i]), TEXT_SIZE);
		if (list->ranked)
			json_u64(&data->json, NULL, samples->items[i]->weight);
		json_close(&data->json, ']');
	}
	items_close(data);
}

/* Each is a text, or the count of those that are left out there. */
static void put_further_lines(struct page_data *data, const char *rest)
{
	size_t count = 0, head = data->room > 0 ? LINES_AT_END : 0;

	for (const char *at = rest; at; count++)
		note_next_line(&at);
	for (size_t i = 0; rest; i++) {
		const char *line = note_next_line(&rest);

		if (i < head || count - i <= head)
			data_text(data, NULL, line, TEXT_SIZE);
		else if (i == head)
			json_u64(&data->json, NULL, count - 2 * head);
	}
}

/*
 * Each item is [time, first line, thread or 0, number, whether it is a mark, further line, ...].
 * The nearest come first, as room may run out.
 */
static void put_notes(void *page, const struct excerpt *notes)
{
	struct page_data *data = page;
	s64 lines_room = LINES_ROOM, room;

	json_open(&data->json, NULL, '{');
	items_open(data, "notes", notes->seen, NOTES_ROOM);
	for (size_t i = 0; i < notes->count && data->room > 0; i++) {
		const struct iotrace_rec_note *note = (const void *)notes->ranked[i]->rec;
		const char *rest = note_plain(note->text);

		json_open(&data->json, NULL, '[');
		data_time(data, NULL, note->rec.time_ns);
		data_text(data, NULL, note_next_line(&rest), TEXT_SIZE);
		json_u64(&data->json, NULL, note->tid);
		json_u64(&data->json, NULL, notes->ranked[i]->number);
		json_bool(&data->json, NULL, note_is_mark(&note->rec));
		room = data->room;
		data->room = lines_room;
		put_further_lines(data, rest);
		lines_room = data->room;
		data->room = room;
		json_close(&data->json, ']');
	}
	items_close(data);
}

/* Each item is [bytes, path]. */
static void put_dirty(void *page, const struct dirty *dirty)
{
	struct page_data *data = page;

	json_open(&data->json, NULL, '{');
	json_string(&data->json, "title", REPORT_DIRTY_TITLE);
	items_open(data, "dirty", dirty->bytes, LIST_ROOM);
	for (size_t i = 0; i < dirty->nr_files && data->room > 0; i++) {
		json_open(&data->json, NULL, '[');
		json_u64(&data->json, NULL, dirty->files[i].bytes);
		data_text(data, NULL, dirty->files[i].path ?: "[unknown]", TEXT_SIZE);
		json_close(&data->json, ']');
	}
	items_close(data);
}

/* Each item is [time taken, what was done, the code that did it]. */
static void put_habits(void *page, const struct habits *habits, size_t count)
{
	struct page_data *data = page;
	struct event_text words;

	json_open(&data->json, NULL, '{');
	json_string(&data->json, "title", REPORT_HABITS_TITLE);
	items_open(data, "habits", habits->ns, LIST_ROOM);
	for (size_t i = 0; i < count && data->room > 0; i++) {
		const struct habit *habit = habits->found[i];

		json_open(&data->json, NULL, '[');
		json_u64(&data->json, NULL, habit->heavy.weight);
		habit_text(&words, habit);
		event_text_add(&words, "; ");
		data_text(data, NULL, event_text_add(&words, habit_remedy(habit)), TEXT_SIZE);
		habit_culprit_text(&words, habit);
		for (enum habit_text which = HABIT_LUA_STACK; which >= HABIT_STACK; which--) {
			event_text_add(&words, habit->texts[which] ? "; in " : "");
			event_text_frames(&words, habit->texts[which] ?: "");
		}
		data_text(data, NULL, words.text, TEXT_SIZE);
		json_close(&data->json, ']');
	}
	items_close(data);
}

static void put_totals(struct page_data *data, const struct report *report)
{
	const struct report_model *model = report->model;
	struct totals totals = report->stream->totals;
	struct json *json = &data->json;

	/* Only data_text() makes a path safe inside the page. */
	totals.dirty = (struct dirty){ 0 };
	json_open(json, "totals", '{');
	summary_json(json, &totals);
	json_close(json, '}');

	json_open(json, "times", '{');
	if (model->times.count) {
		json_u64(json, "p50", histogram_quantile(&model->times, 500));
		json_u64(json, "p99", histogram_quantile(&model->times, 990));
	}
	if (model->times.count || model->longest.ns)
		json_u64(json, "max", model->longest.ns);
	json_string(json, "remark", report_longest_remark(model));
	json_close(json, '}');
}

/* [time, seconds and nanoseconds of the wall clock in its zone] */
static void put_clock(struct page_data *data, const struct report *report, u64 time_ns)
{
	struct wall_time wall = report_wall(report, time_ns);

	if (!wall.ns)
		return;
	json_open(&data->json, NULL, '[');
	data_time(data, NULL, time_ns);
	out_printf(data->json.out, ",%lld", (s64)(wall.ns / NSEC_PER_SEC) + wall.utc_offset);
	json_u64(&data->json, NULL, wall.ns % NSEC_PER_SEC);
	json_close(&data->json, ']');
}

static void put_clocks(struct page_data *data, const struct report *report)
{
	const struct context *context = &report->stream->context;

	json_open(&data->json, "clocks", '[');
	put_clock(data, report, data->begin_ns);
	for (size_t i = 0; i < context->nr_clocks; i++)
		put_clock(data, report, context->clocks[i].rec.time_ns);
	json_close(&data->json, ']');
}

void data_add_report(struct page_data *data, const struct report *report)
{
	static const struct report_renderer renderer = { put_table, put_list, put_notes, put_dirty,
							 put_habits };
	struct json *json = &data->json;
	struct report whole = *report;

	data_time(data, "from", report->model->from_ns);
	data_time(data, "to", report->model->to_ns);
	put_totals(data, report);
	put_clocks(data, report);
	json_open(json, "opening", '[');
	report_trigger_lines(report, put_line, data);
	json_close(json, ']');
	json_open(json, "lines", '[');
	report_lines(report, put_line, data);
	json_close(json, ']');

	/* The page has every section that the model has. */
	whole.tables = report->model->wanted;
	whole.overview = true;
	whole.limit = report->limit ?: TABLE_ROWS;
	json_open(json, "sections", '[');
	report_sections(&whole, &renderer, data);
	json_close(json, ']');
}
