// SPDX-License-Identifier: GPL-2.0
/* What the text report says, for tables.js. */
#include "event/words.h"
#include "output/html/data.h"
#include "output/summary.h"
#include "event/notes.h"

#define TABLE_ROOM (60 << 10)
#define LIST_ROOM  (40 << 10)
#define NOTES_ROOM (200 << 10)
#define TEXT_SIZE  500
/* Unless --limit says otherwise. */
#define TABLE_ROWS 50

static void put_words(struct page_data *data, const char *key, const struct strings *words)
{
	struct event_text joined;

	joined.len = 0;
	for (size_t i = 0; i < words->count; i++) {
		event_text_add(&joined, i ? " " : "");
		event_text_add(&joined, words->items[i]);
	}
	if (words->count)
		data_text(data, key, joined.text, TEXT_SIZE);
}

static void put_facts(struct page_data *data, const struct report *report)
{
	const struct context *context = &report->stream->context;
	const struct record_begin *begin = &context->begin;
	char wall[NUMBER_SIZE + 1];

	put_words(data, "host", &context->facts[FACT_HOST]);
	put_words(data, "kernel", &context->facts[FACT_KERNEL]);
	put_words(data, "command", &context->facts[FACT_ARGUMENT]);
	put_words(data, "disks",
		  report->filter->disks.count ? &report->filter->disks : &context->first_disks);
	put_words(data, "recorded", &context->facts[FACT_FILTER]);
	put_words(data, "filters", &report->filter->typed);
	if (begin->wall_ns) {
		*put_wall(wall, begin->wall_ns, begin->utc_offset) = '\0';
		json_string(&data->json, "began", wall);
	}
	data_time(data, "from", report->model->from_ns);
	data_time(data, "to", report->model->to_ns);
	json_open(&data->json, "totals", '{');
	summary_json(&data->json, &report->stream->totals);
	json_u64(&data->json, "untimed",
		 report->stream->totals.ios - report->stream->totals.latency.count);
	json_u64(&data->json, "callers_lost", calltree_lost(&report->model->tree));
	json_close(&data->json, '}');
}

/* [label, then for each column its text and its value] */
static void put_row(struct page_data *data, const struct stats_table *table,
		    const struct group *group)
{
	struct event_text words;

	json_open(&data->json, NULL, '[');
	data_text(data, NULL, stats_table_label(&words, table, group), TEXT_SIZE);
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

static void put_table(struct page_data *data, const struct report *report, enum by by)
{
	struct stats_table table = report_stats_table(report, by);
	enum measure_id sort = table.groups->sort;
	const struct group *group = NULL;
	struct json *json = &data->json;
	u64 shown = 0;

	table.limit = report->limit ?: TABLE_ROWS;
	table.columns |= MEASURE_BIT(sort);
	data->room = TABLE_ROOM;
	json_open(json, NULL, '{');
	json_string(json, "by", by_kinds[by].name);
	json_string(json, "title", by_kinds[by].title);
	json_string(json, "sort", sort == MEASURE_NAME ? by_kinds[by].title : measures[sort].title);
	json_open(json, "columns", '[');
	for (enum measure_id id = MEASURE_NAME + 1; id < MEASURE_COUNT; id++)
		if (table.columns & MEASURE_BIT(id))
			json_string(json, NULL, measures[id].title);
	json_close(json, ']');
	json_open(json, "rows", '[');
	while (data->room > 0 && (group = stats_table_next(&table, group, &shown)))
		put_row(data, &table, group);
	json_close(json, ']');
	json_u64(json, "more", groups_count(table.groups) - shown);
	json_close(json, '}');
}

static const char *event_text_sample(struct event_text *words, struct sample *sample)
{
	const struct iotrace_rec_io *io = (const void *)sample->rec;

	words->len = 0;
	if (sample->rec->type != IOTRACE_REC_IO)
		return event_text_remark(words, &sample->context, sample->rec);
	event_text_io(words, &sample->context, io);
	if (io->flags & IOTRACE_IO_NO_OWNER)
		return event_text_add(words, ", owner unknown");
	event_text_add(words, ", by ");
	return event_text_task(words, io->comm, io->pid);
}

static void list_open(struct page_data *data, const char *key, u64 seen, s64 room)
{
	data->room = room;
	json_open(&data->json, key, '{');
	json_u64(&data->json, "seen", seen);
	json_open(&data->json, "items", '[');
}

static void list_close(struct page_data *data)
{
	json_close(&data->json, ']');
	json_close(&data->json, '}');
}

/* Each item is [time, text]. */
static void put_list(struct page_data *data, const char *key, const struct samples *list)
{
	struct event_text words;

	list_open(data, key, list->seen, LIST_ROOM);
	for (size_t i = 0; i < list->count && data->room > 0; i++) {
		json_open(&data->json, NULL, '[');
		data_time(data, NULL, list->items[i]->rec->time_ns);
		data_text(data, NULL, event_text_sample(&words, list->items[i]), TEXT_SIZE);
		json_close(&data->json, ']');
	}
	list_close(data);
}

/* Each item is [time, text, thread or 0, number]. The nearest come first, as room may run out. */
static void put_notes(struct page_data *data, const struct excerpt *notes)
{
	list_open(data, "notes", notes->seen, NOTES_ROOM);
	for (size_t i = 0; i < notes->count && data->room > 0; i++) {
		const struct iotrace_rec_note *note = (const void *)notes->ranked[i]->rec;

		json_open(&data->json, NULL, '[');
		data_time(data, NULL, note->rec.time_ns);
		data_text(data, NULL, note_plain(note->text), TEXT_SIZE);
		json_u64(&data->json, NULL, note->tid);
		json_u64(&data->json, NULL, notes->ranked[i]->number);
		json_close(&data->json, ']');
	}
	list_close(data);
}

void data_add_report(struct page_data *data, const struct report *report)
{
	const struct report_model *model = report->model;

	put_facts(data, report);
	json_open(&data->json, "tables", '[');
	for (enum by by = 0; by < BY_COUNT; by++)
		if ((model->wanted & BY_BIT(by)) && groups_count(&model->tables[by]))
			put_table(data, report, by);
	json_close(&data->json, ']');
	put_notes(data, &model->notes);
	put_list(data, "failed", &model->lists[LIST_FAILED]);
	put_list(data, "stuck", &model->lists[LIST_STUCK]);
}
