// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "output/stats/report.h"
#include "output/summary.h"

#define FACT	(LINE_IN_TEXT | LINE_IN_FACTS)
#define WARNING (LINE_IN_TEXT | LINE_IN_WARNINGS)

/* Room for a count with its name, for each cause of loss and two more. */
#define LINE_SIZE ((TOTALS_CAUSES + 2) * 2 * NUMBER_SIZE)

/* Puts those that have something to say. */
static void put_lines(const struct report_line *lines, size_t count, report_line_fn *put,
		      void *data)
{
	for (size_t i = 0; i < count; i++) {
		struct report_line line = lines[i];
		char text[LINE_SIZE];

		if (line.count) {
			snprintf(text, sizeof(text), "%llu%s", line.count, line.unit);
			line.text = text;
		}
		if (line.words ? line.words->count : !!line.text)
			put(data, &line);
	}
}

static void put_origin(const struct report *report, report_line_fn *put, void *data)
{
	const struct context *context = &report->stream->context;
	const struct strings *facts = context->facts, *disks = &report->filter->disks;
	bool unfiltered = facts[FACT_VERSION].count && !facts[FACT_FILTER].count;
	const struct record_begin *begin = &context->begin;
	char began[NUMBER_SIZE + 1], covers[NUMBER_SIZE];
	const struct report_line lines[] = {
		{ "Host", FACT, .words = &facts[FACT_HOST] },
		{ "Kernel", FACT, .words = &facts[FACT_KERNEL] },
		{ "Command", FACT, .words = &facts[FACT_ARGUMENT] },
		{ "Began", FACT, .text = begin->wall_ns ? began : NULL },
		{ "Covers", FACT, .text = covers },
		{ "Recorded", WARNING, .words = &facts[FACT_FILTER], .lead = "Recorded with",
		  .text = "(figures are only of what these filters kept)" },
		{ "Recorded", LINE_IN_TEXT, .text = unfiltered ? "with no filters" : NULL },
		{ "Disks", FACT, .words = disks, .key = "report_disks" },
		{ "Disks", LINE_IN_FACTS, .words = disks->count ? NULL : &context->first_disks },
		{ "Filters", WARNING, .words = &report->filter->typed, .lead = "Filtered with",
		  .key = "report_filters" },
	};

	*put_wall(began, begin->wall_ns, begin->utc_offset) = '\0';
	snprintf(covers, sizeof(covers), "%.3f s",
		 (double)(report->model->to_ns - report->model->from_ns) / NSEC_PER_SEC);
	put_lines(lines, ARRAY_SIZE(lines), put, data);
}

static void describe_ios(char text[LINE_SIZE], const struct totals *totals)
{
	const char *latency = summary_latency(totals);

	snprintf(text, LINE_SIZE, "%llu, %s, %llu failed%s%s", totals->ios,
		 size_text(totals->bytes).text, totals->errors, latency ? "; " : "", latency ?: "");
}

static void describe_losses(char text[LINE_SIZE], const struct totals *totals)
{
	size_t len = snprintf(text, LINE_SIZE, "%llu", totals->lost);

	for (size_t i = 0; i < totals->nr_losses; i++)
		len += snprintf(text + len, LINE_SIZE - len, "%s%llu %s",
				i ? ", " : " events, which every figure lacks: ",
				totals->losses[i].count, loss_name(totals->losses[i].cause));
}

static void put_totals(const struct report *report, report_line_fn *put, void *data)
{
	bool has_disks = !(report->stream->context.begin.flags & BEGIN_NO_DISKS);
	const struct totals *totals = &report->stream->totals;
	char ios[LINE_SIZE], losses[LINE_SIZE];
	const struct report_line lines[] = {
		{ "I/Os", LINE_IN_TEXT, .text = has_disks ? ios : NULL },
		{ "Stacked", WARNING, .count = totals->covered,
		  .unit = " more, counted on the disks beneath" },
		{ "Untimed", WARNING, .count = totals->ios - totals->latency.count,
		  .unit = " began before the trace, and are in no percentile" },
		{ "Calls", LINE_IN_TEXT, .count = totals->of_kind[KIND_CALL], .unit = "" },
		{ "Probes", LINE_IN_TEXT, .count = totals->of_kind[KIND_USDT], .unit = " hits" },
		{ "Filtered", LINE_IN_TEXT, .count = totals->filtered, .unit = " events" },
		{ "Stuck", LINE_IN_TEXT, .count = totals->stuck, .unit = "" },
		{ "Pending", WARNING, .count = totals->in_flight,
		  .unit = " still in flight at the end" },
		{ "Lost", totals->lost ? WARNING : LINE_IN_TEXT, .text = losses,
		  .alarming = totals->lost },
		{ "Lost", WARNING, .count = totals->lacks.context,
		  .unit = " names, stacks, forks or marks" },
		{ "Lost", WARNING, .count = totals->lacks.writeback_owners,
		  .unit = " writers of dirty files" },
		{ "Lost", WARNING, .count = totals->lacks.files,
		  .unit = " files' probes, when the files were written" },
		{ "Lost", WARNING, .key = "callers_lost",
		  .count = calltree_lost(&report->model->tree),
		  .unit = " callers of calls or I/Os; too many were open at once" },
		{ "Cut", WARNING,
		  .text = totals->ended ? NULL :
					  "the recording has no end, so more may have been lost" },
	};

	describe_ios(ios, totals);
	describe_losses(losses, totals);
	put_lines(lines, ARRAY_SIZE(lines), put, data);
}

void report_lines(const struct report *report, report_line_fn *put, void *data)
{
	put_origin(report, put, data);
	put_totals(report, put, data);
}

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

void report_sections(const struct report *report, const struct report_renderer *renderer,
		     void *data)
{
	const struct report_model *model = report->model;

	for (enum by by = 0; by < BY_COUNT; by++) {
		struct stats_table table = report_stats_table(report, by);

		if (report->tables & model->wanted & BY_BIT(by))
			renderer->table(data, &table);
	}
	for (enum report_list_id id = 0; id < LIST_COUNT && report->overview; id++)
		if (report_lists[id].title && model->lists[id].count)
			renderer->list(data, &report_lists[id], &model->lists[id]);
	if (model->notes.count)
		renderer->notes(data, &model->notes);
}

const char *report_item_text(struct event_text *words, struct sample *sample)
{
	struct owner owner = record_owner(sample->rec);

	words->len = 0;
	if (sample->rec->type != IOTRACE_REC_IO)
		return event_text_stuck(words, &sample->context, sample->rec);
	event_text_io(words, &sample->context, (const void *)sample->rec);
	if (!owner.comm)
		return event_text_add(words, ", owner unknown");
	event_text_add(words, ", by ");
	return event_text_task(words, owner.comm, owner.pid);
}
