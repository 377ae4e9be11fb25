// SPDX-License-Identifier: GPL-2.0
/* A comparison for programs. */
#include <math.h>
#include <stdio.h>

#include "event/fields.h"
#include "output/stats/diff.h"
#include "output/summary.h"

/* Leaves the key out if there is no such number. */
static void put_number(struct json *json, const char *key, double value)
{
	char text[NUMBER_SIZE];

	snprintf(text, sizeof(text), "%.12g", value);
	if (isfinite(value))
		json_literal(json, key, text);
}

static void put_changes(struct json *json, enum outcome outcome, u32 changes)
{
	json_string(json, "verdict", outcome_words[outcome].key);
	json_open(json, "changes", '[');
	for (u32 left = changes; left; left &= left - 1)
		json_string(json, NULL, change_words[__builtin_ctz(left)].key);
	json_close(json, ']');
}

static void put_row(struct json *json, const struct diff_row *row)
{
	put_changes(json, row->outcome, row->changes);
	put_number(json, "gained_ns", row->gained);
	for (enum figure_id id = 0; id < FIGURE_COUNT; id++) {
		const struct figure *figure = &row->figures[id];

		if (figure->trend == TREND_NONE)
			continue;
		json_open(json, figure_kinds[id].key, '{');
		put_number(json, "before", figure->values[BEFORE]);
		put_number(json, "after", figure->values[AFTER]);
		put_number(json, "change", figure_ratio(figure) - 1);
		put_number(json, "noise", expm1(figure_noise(figure)));
		json_string(json, "trend", trend_words[figure->trend].key);
		json_close(json, '}');
	}
	json_end_line(json);
}

static void put_side(struct out *out, const struct diff_side *side, const char *which)
{
	struct json json = json_begin_line(out, "recording");

	json_string(&json, "side", which);
	json_string(&json, "file", side->name);
	json_u64(&json, "covers_ns", diff_side_ns(side));
	json_open(&json, "header", '{');
	header_json(&json, &side->stream->context);
	json_close(&json, '}');
	json_open(&json, "summary", '{');
	summary_json(&json, &side->stream->totals);
	json_close(&json, '}');
	json_end_line(&json);
}

static void put_table(const struct diff_report *report, const struct diff_table *table)
{
	const char *by = by_kinds[table->by].name;
	struct json json = json_begin_line(report->out, "table");

	json_string(&json, "by", by);
	json_bool(&json, "compared", table->is_compared);
	json_u64(&json, "rows", table->count);
	json_u64(&json, "changed", table->outcomes[OUTCOME_CHANGED]);
	json_end_line(&json);
	for (size_t i = 0; i < min_u64(table->count, report->limit ?: UINT64_MAX); i++) {
		json = json_begin_line(report->out, "row");
		json_string(&json, "by", by);
		if (table->by == BY_STACK)
			lines_json(&json, by, table->rows[i].name);
		else
			json_string(&json, by, table->rows[i].name);
		put_row(&json, &table->rows[i]);
	}
}

void diff_json(const struct diff_report *report)
{
	const struct diff *diff = report->diff;
	struct json json = json_begin_line(report->out, "diff");
	struct event_text words;

	put_changes(&json, diff->outcome, diff->total.changes ?: diff->changes);
	json_string(&json, "headline", diff_headline(&words, diff));
	json_string(&json, "basis", diff->by_waits ? "wait" : "io");
	json_string(&json, "per", diff->per == PER_RUN ? "run" : "second");
	json_strings(&json, "filters", diff->sides[BEFORE].stream->more_filters);
	json_strings(&json, "caveats", &diff->caveats);
	json_end_line(&json);
	put_side(report->out, &diff->sides[BEFORE], "before");
	put_side(report->out, &diff->sides[AFTER], "after");
	for (size_t i = 0; i < report->nr_checks; i++) {
		json = json_begin_line(report->out, "check");
		json_string(&json, "test", report->checks[i].text);
		json_string(&json, "result", check_words[report->checks[i].result].key);
		json_string(&json, "text", diff_check_text(&words, diff, &report->checks[i]));
		json_end_line(&json);
	}
	json = json_begin_line(report->out, "total");
	put_row(&json, &diff->total);
	for (size_t i = 0; i < DIFF_TABLES; i++)
		put_table(report, &diff->tables[i]);
}
