// SPDX-License-Identifier: GPL-2.0
/* The report as a page of text. */
#include <stdio.h>

#include "base/error.h"
#include "output/rows.h"
#include "output/stats/report.h"

/* Of a stack, under one of the slowest I/Os or calls. */
#define FRAMES_SHOWN 8
#define TITLE_WIDTH  9
/* Of a list's columns of times, with the gap. */
#define TIME_WIDTH 14
#define SPAN_WIDTH 12
/* Of the two forms of the wall clock's column, without the gap. */
#define DATE_LEN	((int)strlen("2000-01-01 "))
#define TIME_OF_DAY_LEN ((int)strlen("00:00:00.000"))

/* The columns that begin each row of a list: the wall clock, and the time into the trace. */
struct stamps {
	const struct report *report;
	int wall_len; /* 0 if no row's is known */
};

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
	out_printf(report->out, "\nBy %s, sorted by %s\n", grouping_name(&groups->by, " and ").text,
		   groups->sort ? measures[groups->sort].title : "name");
	if (stats_table_text_or_tree(table))
		say("cannot make a tree of the stacks: %s; --format json has them", error_text());
}

static void put_heading(const struct report *report, const char *title, size_t count, u64 seen)
{
	out_printf(report->out, "\n%s", title);
	if (seen > count)
		out_printf(report->out, " (%zu of %llu)", count, seen);
	out_string(report->out, "\n");
}

/* With its date, and to the millisecond. Empty if it is not known. */
static struct short_text wall_text(struct wall_time wall)
{
	struct short_text result = { 0 };

	if (!wall.ns)
		return result;
	put_wall(result.text, wall.ns, wall.utc_offset);
	result.text[DATE_LEN - 1] = ' ';
	result.text[DATE_LEN + TIME_OF_DAY_LEN] = '\0';
	return result;
}

/* Makes room for a row at @ns. A list has dates unless all of it is from the day of "Began". */
static void stamps_fit(struct stamps *stamps, u64 ns)
{
	const struct record_begin *begin = &stamps->report->stream->context.begin;
	struct short_text began =
		wall_text((struct wall_time){ begin->wall_ns, begin->utc_offset });
	struct short_text wall = wall_text(report_wall(stamps->report, ns));

	if (*wall.text && strncmp(wall.text, began.text, DATE_LEN) != 0)
		stamps->wall_len = DATE_LEN + TIME_OF_DAY_LEN;
	else if (*wall.text && !stamps->wall_len)
		stamps->wall_len = TIME_OF_DAY_LEN;
}

static int stamps_width(const struct stamps *stamps)
{
	return (stamps->wall_len ? stamps->wall_len + 2 : 0) + TIME_WIDTH;
}

static void put_titles(const struct stamps *stamps, const char *titles)
{
	const struct report *report = stamps->report;

	out_string(report->out, report->color ? BOLD : "");
	if (stamps->wall_len)
		out_printf(report->out, "%-*s  ", stamps->wall_len, "WALL");
	out_printf(report->out, "%12s  %s%s\n", "TIME(ms)", titles, report->color ? PLAIN : "");
}

/* A note can be from before the trace. */
static void put_time(const struct stamps *stamps, u64 ns)
{
	struct short_text wall = wall_text(report_wall(stamps->report, ns));
	u64 begin_ns = stamps->report->stream->context.begin.rec.time_ns;
	int skipped = DATE_LEN + TIME_OF_DAY_LEN - stamps->wall_len;
	struct out *out = stamps->report->out;
	char text[NUMBER_SIZE + 2];

	if (stamps->wall_len)
		out_printf(out, "%-*s  ", stamps->wall_len, *wall.text ? wall.text + skipped : "-");
	snprintf(text, sizeof(text), "%s%s", ns < begin_ns ? "-" : "",
		 ms_text(ns < begin_ns ? begin_ns - ns : ns - begin_ns).text);
	out_printf(out, "%12s  ", text);
}

static void put_cause(struct out *out, int indent, const char *lines)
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
	out_printf(out, "%*sin ", indent, "");
	out_text(out, event_text_frames(&words, first ?: lines), 0);
	out_string(out, first ? " < ...\n" : "\n");
	free(first);
}

static void put_stacks(struct out *out, int indent, struct sample *sample)
{
	struct stack_ids ids = record_stack_ids(sample->rec);

	put_cause(out, indent, context_name(&sample->context, ids.lua));
	put_cause(out, indent, context_name(&sample->context, ids.user));
}

static void put_span(struct out *out, bool known, u64 ns)
{
	out_printf(out, "%*s  ", SPAN_WIDTH - 2, known ? ms_text(ns).text : "-");
}

static void put_whole(struct out *out, const struct iotrace_rec *rec)
{
	u64 start_ns = 0;
	bool known = record_whole_span(rec, &start_ns);

	put_span(out, known, rec->time_ns - start_ns);
}

static void put_item(struct out *out, struct sample *sample)
{
	struct event_text words;

	out_text(out, report_item_text(&words, sample), 0);
	out_string(out, "\n");
}

static void put_timed_io(struct out *out, int margin, struct sample *sample, bool with_whole)
{
	static const u8 spans[] = { FIELD_LAT, FIELD_QUE };
	int indent = margin + SPAN_WIDTH * (int)(ARRAY_SIZE(spans) + with_whole);
	const struct iotrace_detail *detail = io_detail((const void *)sample->rec);
	struct context *context = &sample->context;
	struct short_text scratch;

	if (with_whole)
		put_whole(out, sample->rec);
	for (size_t i = 0; i < ARRAY_SIZE(spans); i++) {
		struct value value = field_value(spans[i], context, sample->rec, &scratch);

		put_span(out, value.kind == VALUE_SPAN, value.number);
	}
	put_item(out, sample);
	put_stacks(out, indent, sample);
	if (!context_name(context, detail->stack))
		put_cause(out, indent, context_name(context, detail->function));
}

static bool any_was_held(const struct samples *ios)
{
	for (size_t i = 0; i < ios->count; i++)
		if (io_held_ns((const void *)ios->items[i]->rec))
			return true;
	return false;
}

static void put_list(void *data, const struct report_list *list, const struct samples *samples)
{
	bool of_calls = list == &report_lists[LIST_CALLS];
	bool with_whole = list->timed && !of_calls && any_was_held(samples);
	const struct report *report = data;
	struct stamps stamps = { .report = report };
	struct out *out = report->out;

	for (size_t i = 0; i < samples->count; i++)
		stamps_fit(&stamps, samples->items[i]->rec->time_ns);
	put_heading(report, list->title, samples->count, samples->seen);
	if (of_calls)
		put_titles(&stamps, "  TOOK(ms)  CALL");
	else if (list == &report_lists[LIST_STALLS])
		put_titles(&stamps, "WAIT");
	else if (with_whole)
		put_titles(&stamps, " WHOLE(ms)     LAT(ms)     QUE(ms)  I/O");
	else
		put_titles(&stamps, list->timed ? "   LAT(ms)     QUE(ms)  I/O" : "I/O");
	for (size_t i = 0; i < samples->count; i++) {
		struct sample *sample = samples->items[i];

		put_time(&stamps, sample->rec->time_ns);
		if (of_calls)
			put_whole(out, sample->rec);
		if (list->timed && !of_calls)
			put_timed_io(out, stamps_width(&stamps), sample, with_whole);
		else
			put_item(out, sample);
		if (of_calls)
			put_stacks(out, stamps_width(&stamps) + SPAN_WIDTH, sample);
	}
}

static void put_gap(const struct stamps *stamps, u64 count)
{
	if (count)
		out_printf(stamps->report->out, "%*s  (%llu left out)\n", stamps_width(stamps) - 2,
			   "...", count);
}

/* Its further lines are indented, so that none can pass for a row. */
static void put_note(const struct stamps *stamps, const struct iotrace_rec_note *note)
{
	struct out *out = stamps->report->out;

	put_time(stamps, note->rec.time_ns);
	if (note->tid)
		out_printf(out, "[%u] ", note->tid);
	out_note(out, note->text, stamps->report->color, "", stamps_width(stamps));
	out_string(out, "\n");
}

static void put_notes(void *data, const struct excerpt *notes)
{
	const struct report *report = data;
	struct stamps stamps = { .report = report };
	struct out *out = report->out;
	u64 next = 0;

	for (size_t i = 0; i < notes->count; i++)
		stamps_fit(&stamps, notes->items[i]->rec->time_ns);
	put_heading(report, "Notes", notes->count, notes->seen);
	put_titles(&stamps, "TEXT");
	for (size_t i = 0; i < notes->count; i++) {
		put_gap(&stamps, notes->items[i]->number - next);
		next = notes->items[i]->number + 1;
		put_note(&stamps, (const void *)notes->items[i]->rec);
	}
	put_gap(&stamps, notes->seen - next);
	if (notes->seen > notes->count)
		out_printf(
			out,
			"Left out: %llu notes, outside the trace or far from what was slow; 'iotracectl replay' shows all\n",
			notes->seen - notes->count);
}

static void put_dirty(void *data, const struct dirty *dirty)
{
	const struct report *report = data;
	size_t count = min_u64(dirty->nr_files, report->limit ?: REPORT_ROWS);
	u64 beyond = dirty_beyond(dirty, count);
	struct out *out = report->out;

	put_heading(report, REPORT_DIRTY_TITLE, 0, 0);
	out_printf(out, "%s%12s  FILE%s\n", report->color ? BOLD : "", "BYTES",
		   report->color ? PLAIN : "");
	for (size_t i = 0; i < count; i++) {
		out_printf(out, "%12s  ", size_text(dirty->files[i].bytes).text);
		out_text(out, dirty->files[i].path ?: "[unknown]", 0);
		out_string(out, "\n");
	}
	if (beyond)
		out_printf(out, "%12s  [others]\n", size_text(beyond).text);
}

static void put_habits(void *data, const struct habits *habits, size_t count)
{
	const struct report *report = data;
	int indent = TIME_WIDTH + SPAN_WIDTH;
	char title[3 * NUMBER_SIZE];
	struct out *out = report->out;
	struct event_text words;

	snprintf(title, sizeof(title), REPORT_HABITS_TITLE ", out of %s in file operations",
		 span_text(habits->ns).text);
	put_heading(report, title, count, habits->count);
	out_printf(out, "%s%12s    TOOK(ms)  HABIT%s\n", report->color ? BOLD : "", "SHARE",
		   report->color ? PLAIN : "");
	for (size_t i = 0; i < count; i++) {
		const struct habit *habit = habits->found[i];

		out_printf(out, "%12s  ", share_text(habit->heavy.weight, habits->ns).text);
		put_span(out, true, habit->heavy.weight);
		out_text(out, habit_text(&words, habit), 0);
		out_printf(out, "; %s\n%*s", habit_remedy(habit), indent, "");
		out_text(out, habit_culprit_text(&words, habit), 0);
		out_string(out, "\n");
		put_cause(out, indent, habit->texts[HABIT_LUA_STACK]);
		put_cause(out, indent, habit->texts[HABIT_STACK]);
	}
}

void report_text(const struct report *report)
{
	static const struct report_renderer renderer = { put_table, put_list, put_notes, put_dirty,
							 put_habits };

	report_trigger_lines(report, put_line, (void *)report);
	if (context_trigger(&report->stream->context))
		out_string(report->out, "\n");
	if (report->model->has_waits) {
		verdict_text(report->out, &report->model->verdict, report_verdict_sections(report));
		out_string(report->out, "\n");
	}
	report_lines(report, put_line, (void *)report);
	report_sections(report, &renderer, (void *)report);
}
