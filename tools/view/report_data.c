// SPDX-License-Identifier: GPL-2.0
/* The report for programs. */
#include "util/error.h"
#include "view/report.h"
#include "view/rows.h"
#include "view/summary.h"

static void ios_json(struct out *out, const char *type, const struct samples *list)
{
	for (size_t i = 0; i < list->count; i++) {
		struct json json = json_begin_line(out, type);

		io_json(&json, NULL, &list->items[i]->context, (const void *)list->items[i]->rec);
		json_end_line(&json);
	}
}

/* As a replay prints them. */
static void moments_json(struct out *out, const struct samples *list)
{
	static struct stream stream;
	struct rows rows = { .view.out = out };

	for (size_t i = 0; i < list->count; i++) {
		stream.context = list->items[i]->context;
		jsonl_put(&rows.view, &stream, list->items[i]->rec);
	}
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
		moments_json(out, &gather->stuck);
	}
	moments_json(out, &gather->notes);

	json = json_begin_line(out, "summary");
	summary_json(&json, &report->stream->totals);
	if (gather->notes.seen)
		json_u64(&json, "notes", gather->notes.seen);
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
