// SPDX-License-Identifier: GPL-2.0
/* The report as a page of text. */
#include <stdio.h>

#include "output/rows.h"
#include "output/stats/report.h"

/* Of a stack, under one of the slowest I/Os. */
#define FRAMES_SHOWN 8
#define TITLE_WIDTH  9

static void put_line(void *data, const struct report_line *line)
{
	const struct report *report = data;
	bool red = report->color && line->alarming;
	struct out *out = report->out;

	if (!(line->places & LINE_IN_TEXT))
		return;
	out_printf(out, "%s%s%-*s", red ? RED : "", line->title,
		   TITLE_WIDTH - (int)strlen(line->title), ":");
	for (size_t i = 0; line->words && i < line->words->count; i++) {
		out_string(out, " ");
		out_text(out, line->words->items[i], 0);
	}
	if (line->text)
		out_printf(out, " %s", line->text);
	out_string(out, red ? PLAIN "\n" : "\n");
}

static void put_table(void *data, struct stats_table *table)
{
	const struct groups *groups = table->groups;
	const struct report *report = data;

	if (report->overview && !groups_count(groups))
		return;
	out_printf(report->out, "\nBy %s, sorted by %s\n", by_kinds[groups->by].name,
		   groups->sort ? measures[groups->sort].title : "name");
	stats_table_text(table);
}

static void put_heading(const struct report *report, const char *title, size_t count, u64 seen)
{
	out_printf(report->out, "\n%s", title);
	if (seen > count)
		out_printf(report->out, " (%zu of %llu)", count, seen);
	out_string(report->out, "\n");
}

static void put_titles(const struct report *report, const char *titles)
{
	out_printf(report->out, "%s%12s  %s%s\n", report->color ? BOLD : "", "TIME(ms)", titles,
		   report->color ? PLAIN : "");
}

/* A note can be from before the trace. */
static void put_time(struct out *out, const struct context *context, u64 ns)
{
	u64 begin_ns = context->begin.rec.time_ns;
	char text[NUMBER_SIZE + 2];

	snprintf(text, sizeof(text), "%s%s", ns < begin_ns ? "-" : "",
		 ms_text(ns < begin_ns ? begin_ns - ns : ns - begin_ns).text);
	out_printf(out, "%12s  ", text);
}

static void put_cause(struct out *out, const char *lines)
{
	const char *end = lines;
	struct event_text words;
	char *first;

	if (!lines)
		return;
	for (int i = 0; i < FRAMES_SHOWN && end; i++)
		end = strchr(end + !!i, '\n');
	first = end ? strndup(lines, end - lines) : NULL;
	words.len = 0;
	out_printf(out, "%38sin ", "");
	out_text(out, event_text_frames(&words, first ?: lines), 0);
	out_string(out, first ? " < ...\n" : "\n");
	free(first);
}

static void put_timed(struct out *out, struct sample *sample)
{
	const struct iotrace_rec_io *io = (const void *)sample->rec;
	const struct iotrace_detail *detail = io_detail(io);
	static const u8 spans[] = { FIELD_LAT, FIELD_QUE };
	struct context *context = &sample->context;
	struct short_text scratch;
	struct event_text words;

	for (size_t i = 0; i < ARRAY_SIZE(spans); i++) {
		struct value value = field_value(spans[i], context, &io->rec, &scratch);

		out_printf(out, "%10s  ",
			   value.kind == VALUE_SPAN ? ms_text(value.number).text : "-");
	}
	out_text(out, report_item_text(&words, sample), 0);
	out_string(out, "\n");
	put_cause(out, context_name(context, detail->lua_stack));
	put_cause(out,
		  context_name(context, detail->stack) ?: context_name(context, detail->function));
}

static void put_list(void *data, const struct report_list *list, const struct samples *samples)
{
	const struct report *report = data;
	struct out *out = report->out;
	struct event_text words;

	put_heading(report, list->title, samples->count, samples->seen);
	put_titles(report, list->timed ? "   LAT(ms)     QUE(ms)  I/O" : "I/O");
	for (size_t i = 0; i < samples->count; i++) {
		struct sample *sample = samples->items[i];

		put_time(out, &sample->context, sample->rec->time_ns);
		if (list->timed) {
			put_timed(out, sample);
		} else {
			out_text(out, report_item_text(&words, sample), 0);
			out_string(out, "\n");
		}
	}
}

static void put_gap(struct out *out, u64 count)
{
	if (count)
		out_printf(out, "%12s  (%llu left out)\n", "...", count);
}

static void put_notes(void *data, const struct excerpt *notes)
{
	const struct report *report = data;
	struct out *out = report->out;
	u64 next = 0;

	put_heading(report, "Notes", notes->count, notes->seen);
	put_titles(report, "TEXT");
	for (size_t i = 0; i < notes->count; i++) {
		const struct iotrace_rec_note *note = (const void *)notes->items[i]->rec;

		put_gap(out, notes->items[i]->number - next);
		next = notes->items[i]->number + 1;
		put_time(out, &report->stream->context, note->rec.time_ns);
		if (note->tid)
			out_printf(out, "[%u] ", note->tid);
		out_note(out, note->text, report->color);
		out_string(out, "\n");
	}
	put_gap(out, notes->seen - next);
	if (notes->seen > notes->count)
		out_printf(
			out,
			"Left out: %llu notes, outside the trace or far from what was slow; 'iotracectl replay' shows all\n",
			notes->seen - notes->count);
}

void report_text(const struct report *report)
{
	static const struct report_renderer renderer = { put_table, put_list, put_notes };

	report_lines(report, put_line, (void *)report);
	report_sections(report, &renderer, (void *)report);
}
