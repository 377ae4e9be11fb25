// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "event/asides.h"
#include "event/trigger.h"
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

/* The stream gives the report's own --to as the reason, which says nothing of the recording. */
const char *report_end_text(const struct report *report)
{
	const struct totals *totals = &report->stream->totals;
	const struct filter *filter = report->stream->filter;

	if (totals->reason == ENDED_RANGE && filter && totals->end_ns == filter->to_ns)
		return NULL;
	return end_reason_text(totals->reason);
}

struct wall_time report_wall(const struct report *report, u64 time_ns)
{
	const struct context *context = &report->stream->context;
	bool is_forgotten = context->nr_clocks == CONTEXT_CLOCKS_MAX &&
			    time_ns < context->clocks[0].rec.time_ns;

	/* A note from before the machine's boot has the time 0. */
	return is_forgotten || !time_ns ? (struct wall_time){ 0 } : context_wall(context, time_ns);
}

static void put_origin(const struct report *report, report_line_fn *put, void *data)
{
	const struct context *context = &report->stream->context;
	const struct strings *facts = context->facts, *disks = &report->filter->disks;
	bool narrow = is_of_command_alone(facts);
	bool unfiltered = facts[FACT_VERSION].count && !facts[FACT_FILTER].count && !narrow;
	const struct record_begin *begin = &context->begin;
	char began[NUMBER_SIZE + 1], covers[NUMBER_SIZE];
	const struct report_line lines[] = {
		{ "Host", FACT, .words = &facts[FACT_HOST] },
		{ "Kernel", FACT, .words = &facts[FACT_KERNEL] },
		{ "Command", FACT, .words = &facts[FACT_ARGUMENT] },
		{ "Began", FACT, .text = begin->wall_ns ? began : NULL },
		{ "Covers", FACT, .text = covers },
		{ "Ended", FACT,
		  .text = context_trigger(context) ? NULL : report_end_text(report) },
		{ "Recorded", WARNING, .words = &facts[FACT_FILTER], .lead = "Recorded with",
		  .text = "(figures are only of what these filters kept)" },
		{ "Recorded", FACT, .text = narrow ? "only the command's own events" : NULL },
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

const char *report_longest_remark(const struct report_model *model)
{
	switch (model->longest.kind) {
	case LONGEST_COVERED:
		return " (on another layer of a stack)";
	case LONGEST_STUCK:
		return " (stuck, and not seen to end)";
	case LONGEST_COUNTED:
		break;
	}
	return "";
}

static void describe_ios(char text[LINE_SIZE], const struct report *report)
{
	const struct totals *totals = &report->stream->totals;
	const struct report_model *model = report->model;
	size_t len = snprintf(text, LINE_SIZE, "%llu, %s, %llu failed", totals->ios,
			      size_text(totals->bytes).text, totals->errors);

	if (model->times.count)
		len += snprintf(text + len, LINE_SIZE - len, "; p50 %s ms, p99 %s ms",
				ms_text(histogram_quantile(&model->times, 500)).text,
				ms_text(histogram_quantile(&model->times, 990)).text);
	if (model->times.count || model->longest.ns)
		snprintf(text + len, LINE_SIZE - len, "%s max %s ms%s",
			 model->times.count ? "," : ";", ms_text(model->longest.ns).text,
			 report_longest_remark(model));
}

/* These are the units of counts. */
static void describe_origins(char held[LINE_SIZE], char beneath[LINE_SIZE],
			     const struct totals *totals)
{
	snprintf(
		held, LINE_SIZE,
		" waited before the disk, for up to %s ms; all times but those by disk include that",
		ms_text(totals->held.max_ns).text);
	snprintf(beneath, LINE_SIZE, " more, %llu failed, are parts of those on the devices above",
		 totals->beneath.errors);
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
	char ios[LINE_SIZE], losses[LINE_SIZE], held[LINE_SIZE], beneath[LINE_SIZE],
		dirty[LINE_SIZE];
	const struct report_line lines[] = {
		{ "I/Os", LINE_IN_TEXT, .text = has_disks ? ios : NULL },
		{ "Stacked", WARNING, .count = totals->covered,
		  .unit = " more, counted on the disks beneath" },
		{ "Beneath", WARNING, .count = totals->beneath.count, .unit = beneath },
		{ "Held", WARNING, .count = totals->held.count, .unit = held },
		{ "Dirty", WARNING, .text = totals->dirty.bytes ? dirty : NULL },
		{ "Untimed", WARNING, .count = totals->ios - totals->latency.count,
		  .unit = " began before the trace, and are in no percentile" },
		{ "Calls", LINE_IN_TEXT, .count = totals->of_kind[KIND_CALL], .unit = "" },
		{ "Spans", LINE_IN_TEXT, .count = totals->of_kind[KIND_SPAN], .unit = "" },
		{ "Probes", LINE_IN_TEXT, .count = totals->of_kind[KIND_USDT], .unit = " hits" },
		{ "Files", LINE_IN_TEXT, .count = totals->of_kind[KIND_FILE_OP],
		  .unit = " operations" },
		{ "Waits", LINE_IN_TEXT, .count = totals->of_kind[KIND_WAIT], .unit = "" },
		{ "Filtered", LINE_IN_TEXT, .count = totals->filtered, .unit = " events" },
		{ "Stuck", LINE_IN_TEXT, .count = totals->stuck, .unit = "" },
		{ "Stuck", WARNING, .count = totals->stalls,
		  .unit = " of the waits; one that did not end within the report is in no figure" },
		{ "Pending", WARNING, .count = totals->in_flight,
		  .unit = " still in flight at the end" },
		{ "Lost", totals->lost ? WARNING : LINE_IN_TEXT, .text = losses,
		  .alarming = totals->lost },
		{ "Lost", WARNING, .count = totals->lacks.context,
		  .unit = " names, stacks, forks or marks" },
		{ "Lost", WARNING, .count = totals->lacks.writeback_owners, .unit = " owners" },
		{ "Lost", WARNING, .count = totals->lacks.files,
		  .unit = " files' probes, when the files were written" },
		{ "Lost", WARNING, .count = totals->lacks.sleeps,
		  .unit = " sleeps, so waits may be missing or too short" },
		{ "Lost", WARNING, .key = "callers_lost",
		  .count = calltree_lost(&report->model->tree),
		  .unit = " callers of calls or I/Os; too many were open at once" },
		{ "Cut", WARNING,
		  .text = totals->ended ? NULL :
					  "the recording has no end, so more may have been lost" },
	};

	describe_ios(ios, report);
	describe_origins(held, beneath, totals);
	snprintf(dirty, sizeof(dirty), "%s that the command left unwritten, and that no table has",
		 size_text(totals->dirty.bytes).text);
	describe_losses(losses, totals);
	put_lines(lines, ARRAY_SIZE(lines), put, data);
}

unsigned int report_verdict_sections(const struct report *report)
{
	if (!report->overview)
		return 0;
	return VERDICT_LONGEST | VERDICT_SETTINGS |
	       (report->model->verdict.nr_waiters > 1 ? VERDICT_RANKING : 0);
}

void report_lines(const struct report *report, report_line_fn *put, void *data)
{
	u64 unseen = report->stream->totals.lacks.file_ops;
	struct report_line line = { "Unseen", WARNING, .alarming = true };
	const char *key;

	put_origin(report, put, data);
	put_totals(report, put, data);
	while ((line.text = unseen_next(&unseen, &key)))
		put(data, &line);
}

struct stats_table report_stats_table(const struct report *report, enum by by)
{
	const struct report_model *model = report->model;
	const struct groups *groups = &model->tables[by];
	bool is_short = report->overview && !grouping_is_of_disks(&groups->by);

	return (struct stats_table){
		.out = report->out,
		.groups = groups,
		.from_ns = model->from_ns,
		.to_ns = model->to_ns,
		.limit = report->limit	  ?:
				 is_short ? REPORT_ROWS :
					    UINT64_MAX,
		.columns = stats_table_usual_columns(groups, report->stream->context.begin.flags),
		.color = report->color,
	};
}

/* Unless it was asked for, a table by container is of no use on a machine that has none. */
static bool report_shows(const struct report *report, enum by by)
{
	const struct report_model *model = report->model;

	if (!(report->tables & model->wanted & BY_BIT(by)))
		return false;
	if (by != BY_CONTAINER || model->wanted == BY_BIT(by))
		return true;
	for (const struct group *group = model->tables[by].table; group; group = group->hh.next)
		if (group->parts->texts[PART_ALIAS])
			return true;
	return false;
}

void report_sections(const struct report *report, const struct report_renderer *renderer,
		     void *data)
{
	const struct report_model *model = report->model;

	if (report->overview && model->habits.count)
		renderer->habits(data, &model->habits,
				 min_u64(model->habits.count, report->limit ?: REPORT_ROWS));
	for (enum by by = 0; by < BY_COUNT; by++) {
		struct stats_table table = report_stats_table(report, by);

		if (report_shows(report, by))
			renderer->table(data, &table);
	}
	for (enum report_list_id id = 0; id < LIST_COUNT; id++)
		if (model->lists[id].count &&
		    (report->overview || (report->tables & report_lists[id].tables)))
			renderer->list(data, &report_lists[id], &model->lists[id]);
	if (renderer->dirty && report->stream->totals.dirty.bytes &&
	    (report->overview || report_shows(report, BY_FILE)))
		renderer->dirty(data, &report->stream->totals.dirty);
	if (model->notes.count)
		renderer->notes(data, &model->notes);
}

/* Tracebacks are indented with tabs, which would otherwise be shown as codes. */
/* A call's record has only its thread's name, so that goes with the thread's number. */
static const char *report_call_text(struct event_text *words, struct sample *sample)
{
	const struct record_hit *call = (const void *)sample->rec;

	event_text_hit(words, &sample->context, call);
	event_text_add(words, call->tid == call->pid ? ", by " : ", by thread ");
	event_text_task(words, call->comm, call->tid);
	return call->tid == call->pid ? words->text : event_text_number(words, " of ", call->pid);
}

const char *report_item_text(struct event_text *words, struct sample *sample)
{
	const struct iotrace_rec_io *io = (const void *)sample->rec;

	words->len = 0;
	if (record_ends_call(sample->rec))
		return report_call_text(words, sample);
	if (sample->rec->type == RECORD_STALL)
		return event_text_stall(words, &sample->context, (const void *)sample->rec);
	if (sample->rec->type != IOTRACE_REC_IO)
		return event_text_stuck(words, &sample->context, sample->rec);
	event_text_io(words, &sample->context, io);
	if (!(io->flags & IOTRACE_IO_NO_OWNER)) {
		event_text_add(words, ", by ");
		event_text_owner(words, io);
	} else if (!io_has_origin(io)) {
		event_text_add(words, ", owner unknown");
	}
	return event_text_asides(words, &sample->context, io);
}
