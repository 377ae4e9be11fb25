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
	const struct gather *gather = report->gather;
	struct out *out = report->out;
	struct json json = json_begin_line(out, "header");

	header_json(&json, &report->stream->context);
	if (report->filter->disks.count)
		json_strings(&json, "report_disks", &report->filter->disks);
	if (report->filter->typed.count)
		json_strings(&json, "report_filters", &report->filter->typed);
	json_end_line(&json);
	for (enum by by = 0; by < BY_COUNT; by++) {
		struct sheet sheet = report_sheet(report, by);

		if (report->tables & gather->wanted & BY_BIT(by))
			sheet_json(&sheet);
	}
	if (report->overview) {
		ios_json(out, "slow", &gather->slowest);
		ios_json(out, "failed", &gather->failed);
		for (size_t i = 0; i < gather->stuck.count; i++)
			moment_json(out, &gather->stuck.items[i]->context,
				    gather->stuck.items[i]->rec);
	}
	for (size_t i = 0; i < gather->notes.count; i++)
		moment_json(out, &report->stream->context, gather->notes.items[i]->rec);

	json = json_begin_line(out, "summary");
	summary_json(&json, &report->stream->totals);
	if (gather->notes.seen)
		json_u64(&json, "notes", gather->notes.seen);
	left_out_json(&json, "notes_left_out", gather->notes.count, gather->notes.seen);
	if (report->overview) {
		left_out_json(&json, "failed_left_out", gather->failed.count, gather->failed.seen);
		left_out_json(&json, "stuck_left_out", gather->stuck.count, gather->stuck.seen);
	}
	if (gather->nesting.unfollowed)
		json_u64(&json, "callers_lost", gather->nesting.unfollowed);
	json_end_line(&json);
}

void report_csv(const struct report *report, enum by by)
{
	const struct strings *filters = &report->stream->context.facts[FACT_FILTER];
	const struct gather *gather = report->gather;
	struct sheet sheet = report_sheet(report, by);

	sheet_csv_titles(&sheet);
	sheet_csv(&sheet);
	out_flush(report->out);
	if (filters->count)
		say("the figures are only of what the recording's filters kept: %s",
		    strings_summary(filters));
	if (gather->nesting.unfollowed)
		say("the callers of %llu calls or I/Os were lost; too many were open at once",
		    gather->nesting.unfollowed);
	if (gather->notes.seen)
		say("a CSV table has no place for the %llu notes; --format text and json show them",
		    gather->notes.seen);
}
