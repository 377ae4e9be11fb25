// SPDX-License-Identifier: GPL-2.0
/* The report for programs. */
#include "base/error.h"
#include "output/rows.h"
#include "output/stats/report.h"
#include "output/summary.h"

static void ios_json(struct out *out, const char *type, const struct samples *list)
{
	for (size_t i = 0; i < list->count; i++) {
		struct json json = json_begin_line(out, type);

		io_json(&json, NULL, &list->items[i]->context, (const void *)list->items[i]->rec);
		json_end_line(&json);
	}
}

/* As a replay prints it. */
static void moment_json(struct out *out, const struct context *context,
			const struct iotrace_rec *rec)
{
	static struct stream stream;
	struct rows rows = { .view.out = out };

	stream.context = *context;
	jsonl_put(&rows.view, &stream, rec);
}

static void left_out_json(struct json *json, const char *key, size_t count, u64 seen)
{
	if (seen > count)
		json_u64(json, key, seen - count);
}

void report_json(const struct report *report)
{
	const struct report_model *model = report->model;
	struct out *out = report->out;
	struct json json = json_begin_line(out, "header");

	header_json(&json, &report->stream->context);
	if (report->filter->disks.count)
		json_strings(&json, "report_disks", &report->filter->disks);
	if (report->filter->typed.count)
		json_strings(&json, "report_filters", &report->filter->typed);
	json_end_line(&json);
	for (enum by by = 0; by < BY_COUNT; by++) {
		struct stats_table table = report_stats_table(report, by);

		if (report->tables & model->wanted & BY_BIT(by))
			stats_table_json(&table);
	}
	if (report->overview) {
		ios_json(out, "slow", &model->lists[LIST_SLOWEST]);
		ios_json(out, "failed", &model->lists[LIST_FAILED]);
		for (size_t i = 0; i < model->lists[LIST_STUCK].count; i++)
			moment_json(out, &model->lists[LIST_STUCK].items[i]->context,
				    model->lists[LIST_STUCK].items[i]->rec);
	}
	for (size_t i = 0; i < model->notes.count; i++)
		moment_json(out, &report->stream->context, model->notes.items[i]->rec);

	json = json_begin_line(out, "summary");
	summary_json(&json, &report->stream->totals);
	if (model->notes.seen)
		json_u64(&json, "notes", model->notes.seen);
	left_out_json(&json, "notes_left_out", model->notes.count, model->notes.seen);
	if (report->overview) {
		left_out_json(&json, "failed_left_out", model->lists[LIST_FAILED].count,
			      model->lists[LIST_FAILED].seen);
		left_out_json(&json, "stuck_left_out", model->lists[LIST_STUCK].count,
			      model->lists[LIST_STUCK].seen);
	}
	if (calltree_lost(&model->tree))
		json_u64(&json, "callers_lost", calltree_lost(&model->tree));
	json_end_line(&json);
}

void report_csv(const struct report *report, enum by by)
{
	const struct strings *filters = &report->stream->context.facts[FACT_FILTER];
	const struct report_model *model = report->model;
	struct stats_table table = report_stats_table(report, by);

	stats_table_csv_titles(&table);
	stats_table_csv(&table);
	out_flush(report->out);
	if (filters->count)
		say("the figures are only of what the recording's filters kept: %s",
		    strings_summary(filters));
	if (calltree_lost(&model->tree))
		say("the callers of %llu calls or I/Os were lost; too many were open at once",
		    calltree_lost(&model->tree));
	if (model->notes.seen)
		say("a CSV table has no place for the %llu notes; --format text and json show them",
		    model->notes.seen);
}
