// SPDX-License-Identifier: GPL-2.0
/* The report as a page of text. */
#include <stdio.h>

#include "output/rows.h"
#include "output/stats/report.h"
#include "output/summary.h"

/* Of a stack, under one of the slowest I/Os. */
#define FRAMES_SHOWN 8

struct stats_table report_stats_table(const struct report *report, enum by by)
{
	const struct report_model *model = report->model;
	bool is_short = report->overview && by != BY_DISK && by != BY_OP;

	return (struct stats_table){
		.out = report->out,
		.groups = &model->tables[by],
		.context = &report->stream->context,
		.from_ns = model->from_ns,
		.to_ns = model->to_ns,
		.limit = report->limit	  ?:
				 is_short ? REPORT_ROWS :
					    UINT64_MAX,
		.columns = stats_table_usual_columns(&model->tables[by]),
		.color = report->color,
	};
}

static void put_words(struct out *out, const char *title, const struct strings *words,
		      const char *after)
{
	if (!words->count)
		return;
	out_printf(out, "%-9s", title);
	for (size_t i = 0; i < words->count; i++) {
		out_string(out, " ");
		out_text(out, words->items[i], 0);
	}
	out_printf(out, "%s\n", after);
}

static void put_origin(const struct report *report)
{
	const struct context *context = &report->stream->context;
	const struct record_begin *begin = &context->begin;
	struct out *out = report->out;

	put_words(out, "Host:", &context->facts[FACT_HOST], "");
	put_words(out, "Kernel:", &context->facts[FACT_KERNEL], "");
	put_words(out, "Command:", &context->facts[FACT_ARGUMENT], "");
	if (begin->wall_ns) {
		out_string(out, "Began:    ");
		out_end(out,
			put_wall(out_begin(out, NUMBER_SIZE), begin->wall_ns, begin->utc_offset));
		out_string(out, "\n");
	}
	out_printf(out, "Covers:   %.3f s\n",
		   (double)(report->model->to_ns - report->model->from_ns) / NSEC_PER_SEC);
	if (context->facts[FACT_FILTER].count)
		put_words(out, "Recorded:", &context->facts[FACT_FILTER],
			  " (figures are only of what these filters kept)");
	else if (context->facts[FACT_VERSION].count)
		out_string(out, "Recorded: with no filters\n");
	put_words(out, "Disks:", &report->filter->disks, "");
	put_words(out, "Filters:", &report->filter->typed, "");
}

static void put_count(struct out *out, const char *title, u64 count, const char *what)
{
	if (count)
		out_printf(out, "%-9s %llu%s\n", title, count, what);
}

static void put_totals(const struct report *report)
{
	const struct totals *totals = &report->stream->totals;
	const char *latency = summary_latency(totals);
	bool red = report->color && totals->lost;
	struct out *out = report->out;

	if (!(report->stream->context.begin.flags & BEGIN_NO_DISKS))
		out_printf(out, "I/Os:     %llu, %s, %llu failed%s%s\n", totals->ios,
			   size_text(totals->bytes).text, totals->errors, latency ? "; " : "",
			   latency ?: "");
	put_count(out, "Stacked:", totals->covered, " more, counted on the disks beneath");
	put_count(out, "Untimed:", totals->ios - totals->latency.count,
		  " began before the trace, and are in no percentile");
	put_count(out, "Calls:", totals->of_kind[KIND_CALL], "");
	put_count(out, "Probes:", totals->of_kind[KIND_USDT], " hits");
	put_count(out, "Filtered:", totals->filtered, " events");
	put_count(out, "Stuck:", totals->stuck, "");
	put_count(out, "Pending:", totals->in_flight, " still in flight at the end");
	out_printf(out, "%sLost:     %llu", red ? RED : "", totals->lost);
	for (size_t i = 0; i < totals->nr_losses; i++)
		out_printf(out, "%s%llu %s", i ? ", " : " events, which every figure lacks: ",
			   totals->losses[i].count, loss_name(totals->losses[i].cause));
	out_string(out, red ? PLAIN "\n" : "\n");
	put_count(out, "Lost:", totals->lacks.context, " names, stacks, forks or marks");
	put_count(out, "Lost:", totals->lacks.dirtiers, " writers of dirty files");
	put_count(out, "Lost:", totals->lacks.files, " files' probes, when the files were written");
	put_count(out, "Lost:", calltree_lost(&report->model->tree),
		  " callers of calls or I/Os; too many were open at once");
	if (!totals->ended)
		out_string(out, "Cut:      the recording has no end, so more may have been lost\n");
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

static void put_io(struct out *out, struct sample *sample)
{
	const struct iotrace_rec_io *io = (const void *)sample->rec;
	const struct iotrace_detail *detail = io_detail(io);
	static const u8 spans[] = { FIELD_LAT, FIELD_QUE };
	struct context *context = &sample->context;
	struct short_text scratch;
	struct event_text words;

	put_time(out, context, io->rec.time_ns);
	for (size_t i = 0; i < ARRAY_SIZE(spans); i++) {
		struct value value = field_of_io(spans[i], context, io, &scratch);

		out_printf(out, "%10s  ",
			   value.kind == VALUE_SPAN ? ms_text(value.number).text : "-");
	}
	words.len = 0;
	event_text_io(&words, context, io);
	event_text_add(&words, io->flags & IOTRACE_IO_NO_OWNER ? ", owner unknown" : ", by ");
	if (!(io->flags & IOTRACE_IO_NO_OWNER))
		event_text_task(&words, io->comm, io->pid);
	out_text(out, words.text, 0);
	out_string(out, "\n");
	put_cause(out, context_name(context, detail->lua_stack));
	put_cause(out,
		  context_name(context, detail->stack) ?: context_name(context, detail->function));
}

static void put_ios(const struct report *report, const char *title, const struct samples *list)
{
	if (!list->count)
		return;
	put_heading(report, title, list->count, list->seen);
	put_titles(report, "   LAT(ms)     QUE(ms)  I/O");
	for (size_t i = 0; i < list->count; i++)
		put_io(report->out, list->items[i]);
}

static void put_stuck(const struct report *report, const struct samples *list)
{
	struct out *out = report->out;
	struct event_text words;

	if (!list->count)
		return;
	put_heading(report, "Stuck I/Os", list->count, list->seen);
	put_titles(report, "I/O");
	for (size_t i = 0; i < list->count; i++) {
		struct sample *sample = list->items[i];

		put_time(out, &sample->context, sample->rec->time_ns);
		words.len = 0;
		out_text(out, event_text_stuck(&words, &sample->context, sample->rec), 0);
		out_string(out, "\n");
	}
}

static void put_gap(struct out *out, u64 count)
{
	if (count)
		out_printf(out, "%12s  (%llu left out)\n", "...", count);
}

static void put_notes(const struct report *report, const struct excerpt *notes)
{
	struct out *out = report->out;
	u64 next = 0;

	if (!notes->count)
		return;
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
	const struct report_model *model = report->model;

	put_origin(report);
	put_totals(report);
	for (enum by by = 0; by < BY_COUNT; by++) {
		struct stats_table table = report_stats_table(report, by);

		if (!(report->tables & model->wanted & BY_BIT(by)) ||
		    (report->overview && !groups_count(table.groups)))
			continue;
		out_printf(report->out, "\nBy %s, sorted by %s\n", by_kinds[by].name,
			   table.groups->sort ? measures[table.groups->sort].title : "name");
		stats_table_text(&table);
	}
	if (report->overview) {
		put_ios(report, "Slowest I/Os", &model->lists[LIST_SLOWEST]);
		put_ios(report, "Failed I/Os", &model->lists[LIST_FAILED]);
		put_stuck(report, &model->lists[LIST_STUCK]);
	}
	put_notes(report, &model->notes);
}
