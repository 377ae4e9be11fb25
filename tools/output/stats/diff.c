// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "output/stats/diff.h"
#include "output/stats/report.h"
#include "output/summary.h"

const struct diff_word change_words[CHANGE_COUNT] = {
	[CHANGE_NEW] = { "new", "new" },
	[CHANGE_GONE] = { "gone", "gone" },
	[CHANGE_STALL] = { "stall", "a stall" },
	[CHANGE_STALL_GONE] = { "stall_gone", "a stall is gone" },
	[CHANGE_SLOWER] = { "slower", "slower I/O" },
	[CHANGE_FASTER] = { "faster", "faster I/O" },
	[CHANGE_LARGER] = { "larger", "larger I/O" },
	[CHANGE_SMALLER] = { "smaller", "smaller I/O" },
	[CHANGE_SLOWER_TAIL] = { "slower_tail", "a slower tail" },
	[CHANGE_FASTER_TAIL] = { "faster_tail", "a faster tail" },
	[CHANGE_MORE] = { "more", "more I/O" },
	[CHANGE_LESS] = { "less", "less I/O" },
	[CHANGE_LONGER_WAITS] = { "longer_waits", "longer waits" },
	[CHANGE_SHORTER_WAITS] = { "shorter_waits", "shorter waits" },
	[CHANGE_MORE_WAITS] = { "more_waits", "more waits" },
	[CHANGE_FEWER_WAITS] = { "fewer_waits", "fewer waits" },
	[CHANGE_MORE_TIME] = { "more_time", "more time" },
	[CHANGE_LESS_TIME] = { "less_time", "less time" },
};

const struct diff_word outcome_words[OUTCOME_COUNT] = {
	[OUTCOME_CHANGED] = { "changed", "changed" },
	[OUTCOME_UNKNOWN] = { "unknown", "unknown" },
	[OUTCOME_NOISY] = { "too_noisy", "too noisy" },
	[OUTCOME_SAME] = { "same", "no change" },
	[OUTCOME_FEW] = { "too_few", "too little data" },
};

const struct diff_word trend_words[TREND_DOWN + 1] = {
	[TREND_NONE] = { "none", "-" },
	[TREND_UNKNOWN] = { "unknown", "unknown" },
	[TREND_FEW] = { "too_few", "too little data" },
	[TREND_NOISY] = { "too_noisy", "too noisy" },
	[TREND_SAME] = { "same", "no change" },
	[TREND_UP] = { "up", "up" },
	[TREND_DOWN] = { "down", "down" },
};

const struct diff_word check_words[CHECK_FAILED + 1] = {
	[CHECK_PASSED] = { "passed", "passed" },
	[CHECK_WITHIN_NOISE] = { "within_noise", "passed, within the noise" },
	[CHECK_UNDECIDED] = { "undecided", "cannot be decided" },
	[CHECK_FAILED] = { "failed", "failed" },
};

static u64 rounded(double value)
{
	return value < 0x1p63 ? (u64)(value + 0.5) : UINT64_MAX;
}

static struct short_text value_text(const struct diff *diff, enum figure_id id, double value,
				    const char *sign)
{
	const struct figure_kind *kind = &figure_kinds[id];
	bool is_rate = kind->form == FORM_AMOUNT && diff->per == PER_SECOND;
	struct short_text number, text = { "-" };

	if (isnan(value))
		return text;
	if (kind->unit == UNIT_COUNT || !value)
		snprintf(number.text, sizeof(number.text), "%.*f", is_rate && value && value < 100,
			 value);
	else
		number = kind->unit == UNIT_NS ? span_text(rounded(value)) :
						 size_text(rounded(value));
	snprintf(text.text, sizeof(text.text), "%.1s%.40s%s", value ? sign : "", number.text,
		 is_rate && value ? "/s" : "");
	return text;
}

/* +12%, or from a tenfold rise on, x12. */
static struct short_text ratio_text(double ratio, const char *sign)
{
	struct short_text text = { "-" };
	double percent = round(100 * (ratio - 1));

	if (isfinite(ratio) && ratio >= 10)
		snprintf(text.text, sizeof(text.text), ratio < 1e6 ? "x%.0f" : "x%.0e", ratio);
	else if (isfinite(ratio))
		snprintf(text.text, sizeof(text.text), "%s%.0f%%",
			 percent > 0 ? sign :
			 percent < 0 ? "-" :
				       "",
			 fabs(percent));
	return text;
}

static void add_changes(struct event_text *words, u32 changes)
{
	for (u32 left = changes; left; left &= left - 1) {
		event_text_add(words, left == changes ? "" : ", ");
		event_text_add(words, change_words[__builtin_ctz(left)].text);
	}
}

/* mean latency went from 5.1 ms to 10.1 ms (+98%) */
static const char *add_movement(struct event_text *words, const struct diff *diff,
				const struct diff_row *row, enum figure_id id)
{
	const struct figure *figure = &row->figures[id];
	char text[5 * NUMBER_SIZE];

	snprintf(text, sizeof(text), "%s went from %s to %s", figure_kinds[id].title,
		 value_text(diff, id, figure->values[BEFORE], "").text,
		 value_text(diff, id, figure->values[AFTER], "").text);
	event_text_add(words, text);
	snprintf(text, sizeof(text), " (%s)", ratio_text(figure_ratio(figure), "+").text);
	return event_text_add(words, isfinite(figure_ratio(figure)) ? text : "");
}

/* The changed row that has gained or lost most. A process says more than its files or stacks. */
static void add_leading_row(struct event_text *words, const struct diff *diff)
{
	const struct diff_table *leader = NULL;

	for (const struct diff_table *table = diff->tables; table < diff->tables + DIFF_TABLES;
	     table++)
		if (table->outcomes[OUTCOME_CHANGED] && (!leader || table->by == BY_PROCESS))
			leader = table;
	if (!leader)
		return;
	event_text_add(words, "The totals show no clear change, but the ");
	event_text_add(words, by_kinds[leader->by].name);
	event_text_add(words, " ");
	if (leader->by == BY_STACK)
		event_text_frames(words, leader->rows->name);
	else
		event_text_add(words, leader->rows->name);
	event_text_add(words, " does: ");
	add_changes(words, leader->rows->changes);
}

/* So that nobody takes "no change" for more than it is. */
static void add_noise(struct event_text *words, const struct diff *diff)
{
	const struct figure *figures = diff->total.figures;
	bool of_ios = figures[FIGURE_MEAN].trend == TREND_SAME;
	double count = exp(figure_noise(&figures[of_ios ? FIGURE_IOS : FIGURE_WAITS]));
	double each = exp(figure_noise(&figures[of_ios ? FIGURE_MEAN : FIGURE_WAIT_MEAN]));
	char text[5 * NUMBER_SIZE];

	snprintf(text, sizeof(text), ", which is %s for the number of %s and %s for their time",
		 ratio_text(count, "").text, of_ios ? "I/Os" : "waits", ratio_text(each, "").text);
	event_text_add(words, text);
}

const char *diff_headline(struct event_text *words, const struct diff *diff)
{
	static const char *const unchanged[OUTCOME_COUNT] = {
		[OUTCOME_UNKNOWN] = "Unknown: these recordings cannot be compared",
		[OUTCOME_NOISY] =
			"No clear change: a figure has doubled or halved, but the noise is as large; record for longer",
		[OUTCOME_SAME] = "No change: any difference is within the noise",
		[OUTCOME_FEW] = "Too little data to tell: record more I/O, or for longer",
	};

	words->len = 0;
	if (diff->outcome != OUTCOME_CHANGED) {
		event_text_add(words, unchanged[diff->outcome]);
		if (diff->outcome == OUTCOME_SAME)
			add_noise(words, diff);
	} else if (diff->total.changes) {
		add_changes(words, diff->total.changes);
		words->text[0] = (char)toupper(words->text[0]);
		event_text_add(words, ": ");
		add_movement(words, diff, &diff->total, diff->total.evidence);
	} else {
		add_leading_row(words, diff);
	}
	return event_text_add(words, ".");
}

const char *diff_side_text(struct event_text *words, const struct diff_side *side)
{
	const struct totals *totals = &side->stream->totals;
	const char *host = context_fact(&side->stream->context, FACT_HOST);

	words->len = 0;
	event_text_add(words, side->name);
	event_text_add(words, ", ");
	event_text_add(words, span_text(diff_side_ns(side)).text);
	event_text_add(words, host ? " on " : "");
	event_text_add(words, host ?: "");
	event_text_add(words, ": ");
	event_text_add(words, summary_counts(diff_side_flags(side), totals->of_kind, totals->ios,
					     totals->bytes));
	return totals->errors ? event_text_number(words, "; failed I/Os: ", totals->errors) :
				words->text;
}

const char *diff_filters_text(struct event_text *words, const struct diff *diff)
{
	const struct strings *filters = diff->sides[BEFORE].stream->more_filters;

	words->len = 0;
	for (size_t i = 0; i < filters->count; i++) {
		event_text_add(words, i ? " " : "");
		event_text_add(words, filters->items[i]);
	}
	return event_text_add(words, "");
}

const char *diff_basis_text(const struct diff *diff)
{
	if (diff->per == PER_RUN)
		return diff->by_waits ? "waiting time per run" : "I/O time per run";
	return diff->by_waits ? "waiting time per second" : "I/O time per second";
}

static const char *why_undecided(const struct diff *diff, const struct diff_check *check)
{
	enum trend trend = diff->total.figures[check->changes ? FIGURE_MEAN : check->figure].trend;

	if (!check->changes && figure_kinds[check->figure].of_waits && !diff->by_waits)
		return "it needs two recordings that were made with --waits";
	if (diff->is_unlike)
		return "the two were recorded with different filters";
	if (diff->is_incomplete)
		return "one of the recordings lacks a part of what the other has";
	if (trend == TREND_UNKNOWN || diff->total.outcome == OUTCOME_UNKNOWN)
		return "too much was lost, or not recorded";
	if (trend == TREND_NOISY || diff->total.outcome == OUTCOME_NOISY)
		return "there is too much noise; record for longer";
	return "there is too little data; record more I/O, or for longer";
}

const char *diff_check_text(struct event_text *words, const struct diff *diff,
			    const struct diff_check *check)
{
	words->len = 0;
	event_text_add(words, "'");
	event_text_add(words, check->text);
	event_text_add(words, "' ");
	event_text_add(words, check_words[check->result].text);
	if (check->changes && check->result == CHECK_PASSED)
		return words->text;
	event_text_add(words, ": ");
	if (check->result == CHECK_UNDECIDED)
		return event_text_add(words, why_undecided(diff, check));
	if (!check->changes)
		return add_movement(words, diff, &diff->total, check->figure);
	add_changes(words, diff->changes & check->changes);
	return words->text;
}

static void line_add(struct diff_line *line, const char *title, struct short_text cell)
{
	line->titles[line->count] = title;
	line->cells[line->count++] = cell;
}

static void line_add_values(struct diff_line *line, const struct diff *diff,
			    const struct diff_row *row, enum figure_id id)
{
	line_add(line, "BEFORE", value_text(diff, id, row->figures[id].values[BEFORE], ""));
	line_add(line, "AFTER", value_text(diff, id, row->figures[id].values[AFTER], ""));
}

static bool figure_line(const struct diff *diff, enum figure_id id, struct diff_line *line)
{
	const struct figure *figure = &diff->total.figures[id];
	bool is_plain = figure_kinds[id].form == FORM_LONGEST && figure->trend == TREND_SAME;

	line_add_values(line, diff, &diff->total, id);
	line_add(line, "CHANGE", ratio_text(figure_ratio(figure), "+"));
	line_add(line, "NOISE", ratio_text(exp(figure_noise(figure)), ""));
	snprintf(line->verdict, sizeof(line->verdict), "%s",
		 is_plain ? "no stall" : trend_words[figure->trend].text);
	line->direction = (figure->trend == TREND_UP) - (figure->trend == TREND_DOWN);
	event_text_add(&line->name, figure_kinds[id].title);
	return !isnan(figure->values[BEFORE]) || !isnan(figure->values[AFTER]);
}

static const char *const ratio_titles[FIGURE_COUNT] = {
	[FIGURE_WAITS] = "WAITS",
	[FIGURE_WAIT_MEAN] = "EACH",
	[FIGURE_IOS] = "IOS",
	[FIGURE_MEAN] = "LAT",
};

static void row_line(const struct diff_sheet *sheet, const struct diff_row *row,
		     struct diff_line *line)
{
	const struct diff *diff = sheet->diff;
	enum figure_id time = diff->by_waits ? FIGURE_WAIT : FIGURE_IO_TIME;

	line_add(line, "GAINED",
		 value_text(diff, time, fabs(row->gained), row->gained < 0 ? "-" : "+"));
	line_add_values(line, diff, row, time);
	for (enum figure_id id = 0; id < FIGURE_COUNT; id++)
		if (sheet->ratios & 1U << id)
			line_add(line, ratio_titles[id],
				 ratio_text(figure_ratio(&row->figures[id]), "+"));
	add_changes(&line->name, row->changes);
	snprintf(line->verdict, sizeof(line->verdict), "%.120s",
		 row->changes ? line->name.text : outcome_words[row->outcome].text);
	line->direction = changes_direction(row->changes);
	line->name.len = 0;
	if (sheet->table->by == BY_STACK)
		event_text_frames(&line->name, row->name);
	else
		event_text_add(&line->name, row->name);
}

bool diff_sheet_line(const struct diff_sheet *sheet, size_t index, struct diff_line *line)
{
	line->count = 0;
	line->name.len = 0;
	if (!sheet->table)
		return figure_line(sheet->diff, index, line);
	row_line(sheet, &sheet->table->rows[index], line);
	return true;
}

/* and 40 more: 31 no change, 9 too little data */
static void sheet_set_footer(struct diff_sheet *sheet)
{
	const struct diff_table *table = sheet->table;
	size_t left[OUTCOME_COUNT] = { 0 }, len;
	const char *between = ":";

	if (sheet->count == table->count)
		return;
	for (size_t i = sheet->count; i < table->count; i++)
		left[table->rows[i].outcome]++;
	len = snprintf(sheet->footer, sizeof(sheet->footer), "and %zu more",
		       table->count - sheet->count);
	for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
		if (!left[outcome])
			continue;
		len += snprintf(sheet->footer + len, sizeof(sheet->footer) - len, "%s %s in %zu",
				between, outcome_words[outcome].text, left[outcome]);
		between = ",";
	}
}

void diff_sheets(const struct diff_report *report,
		 void (*put)(void *data, const struct diff_sheet *sheet), void *data)
{
	const struct diff *diff = report->diff;
	struct diff_sheet sheet = { diff, NULL, "In total", "FIGURE", .count = FIGURE_COUNT };

	put(data, &sheet);
	for (const struct diff_table *table = diff->tables; table < diff->tables + DIFF_TABLES;
	     table++) {
		if (!table->count)
			continue;
		sheet = (struct diff_sheet){ diff, table, .name_title = by_kinds[table->by].title,
					     .count = min_u64(table->count,
							      report->limit ?: REPORT_ROWS) };
		snprintf(sheet.title, sizeof(sheet.title), "By %s", by_kinds[table->by].name);
		for (enum figure_id id = 0; id < FIGURE_COUNT; id++)
			if (ratio_titles[id] &&
			    (figure_kinds[id].of_waits ? diff->by_waits : table->by != BY_CAUSE))
				sheet.ratios |= 1U << id;
		sheet_set_footer(&sheet);
		put(data, &sheet);
	}
}
