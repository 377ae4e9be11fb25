// SPDX-License-Identifier: GPL-2.0
/* What the text report says, for tables.js. */
#include "event/words.h"
#include "output/html/data.h"
#include "output/summary.h"
#include "recording/notes.h"

#define TABLE_ROOM (60 << 10)
#define LIST_ROOM  (40 << 10)
#define NOTES_ROOM (200 << 10)
#define TEXT_SIZE  500
/* Unless --limit says otherwise. */
#define TABLE_ROWS 50

static void put_words(struct page_data *data, const char *key, const struct strings *words)
{
	struct phrase phrase;

	phrase.len = 0;
	for (size_t i = 0; i < words->count; i++) {
		phrase_add(&phrase, i ? " " : "");
		phrase_add(&phrase, words->items[i]);
	}
	if (words->count)
		data_text(data, key, phrase.text, TEXT_SIZE);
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
	data_time(data, "from", report->gather->from_ns);
	data_time(data, "to", report->gather->to_ns);
	json_open(&data->json, "totals", '{');
	summary_json(&data->json, &report->stream->totals);
	json_u64(&data->json, "untimed",
		 report->stream->totals.ios - report->stream->totals.latency.count);
	json_u64(&data->json, "callers_lost", report->gather->nesting.unfollowed);
	json_close(&data->json, '}');
}

/* [label, then for each column its text and its value] */
static void put_row(struct page_data *data, const struct sheet *sheet, const struct group *group)
{
	struct phrase phrase;

	json_open(&data->json, NULL, '[');
	data_text(data, NULL, sheet_label(&phrase, sheet, group), TEXT_SIZE);
	for (enum measure_id id = MEASURE_NAME + 1; id < MEASURE_COUNT; id++) {
		u64 value;

		if (!(sheet->columns & MEASURE_BIT(id)))
			continue;
		group_measure(group, id, &value);
		data_text(data, NULL, sheet_cell(sheet, group, id).text, NUMBER_SIZE);
		json_u64(&data->json, NULL, value);
		data->room -= 16;
	}
	json_close(&data->json, ']');
}

static void put_table(struct page_data *data, const struct report *report, enum by by)
{
	struct sheet sheet = report_sheet(report, by);
	enum measure_id sort = sheet.groups->sort;
	const struct group *group = NULL;
	struct json *json = &data->json;
	u64 shown = 0;

	sheet.limit = report->limit ?: TABLE_ROWS;
	sheet.columns |= MEASURE_BIT(sort);
	data->room = TABLE_ROOM;
	json_open(json, NULL, '{');
	json_string(json, "by", by_kinds[by].name);
	json_string(json, "title", by_kinds[by].title);
	json_string(json, "sort", sort == MEASURE_NAME ? by_kinds[by].title : measures[sort].title);
	json_open(json, "columns", '[');
	for (enum measure_id id = MEASURE_NAME + 1; id < MEASURE_COUNT; id++)
		if (sheet.columns & MEASURE_BIT(id))
			json_string(json, NULL, measures[id].title);
	json_close(json, ']');
	json_open(json, "rows", '[');
	while (data->room > 0 && (group = sheet_next(&sheet, group, &shown)))
		put_row(data, &sheet, group);
	json_close(json, ']');
	json_u64(json, "more", groups_count(sheet.groups) - shown);
	json_close(json, '}');
}

static const char *phrase_sample(struct phrase *phrase, struct sample *sample)
{
	const struct iotrace_rec_io *io = (const void *)sample->rec;

	phrase->len = 0;
	if (sample->rec->type != IOTRACE_REC_IO)
		return phrase_remark(phrase, &sample->context, sample->rec);
	phrase_io(phrase, &sample->context, io);
	if (io->flags & IOTRACE_IO_NO_OWNER)
		return phrase_add(phrase, ", owner unknown");
	phrase_add(phrase, ", by ");
	return phrase_task(phrase, io->comm, io->pid);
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
	struct phrase phrase;

	list_open(data, key, list->seen, LIST_ROOM);
	for (size_t i = 0; i < list->count && data->room > 0; i++) {
		json_open(&data->json, NULL, '[');
		data_time(data, NULL, list->items[i]->rec->time_ns);
		data_text(data, NULL, phrase_sample(&phrase, list->items[i]), TEXT_SIZE);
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
	const struct gather *gather = report->gather;

	put_facts(data, report);
	json_open(&data->json, "tables", '[');
	for (enum by by = 0; by < BY_COUNT; by++)
		if ((gather->wanted & BY_BIT(by)) && groups_count(&gather->tables[by]))
			put_table(data, report, by);
	json_close(&data->json, ']');
	put_notes(data, &gather->notes);
	put_list(data, "failed", &gather->failed);
	put_list(data, "stuck", &gather->stuck);
}
