// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "output/stats/diff.h"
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
	[CHANGE_SLOWER_MIX] = { "slower_mix", "a slower mix" },
	[CHANGE_FASTER_MIX] = { "faster_mix", "a faster mix" },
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

struct short_text diff_value_text(const struct diff *diff, enum figure_id id, double value,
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

struct short_text diff_ratio_text(double ratio, const char *sign)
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

void diff_add_changes(struct event_text *words, u32 changes)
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
		 diff_value_text(diff, id, figure->values[BEFORE], "").text,
		 diff_value_text(diff, id, figure->values[AFTER], "").text);
	event_text_add(words, text);
	snprintf(text, sizeof(text), " (%s)", diff_ratio_text(figure_ratio(figure), "+").text);
	return event_text_add(words, isfinite(figure_ratio(figure)) ? text : "");
}

void diff_add_name(struct event_text *words, const struct diff_table *table,
		   const struct diff_row *row)
{
	if (table->by == BY_STACK)
		event_text_frames(words, row->name);
	else
		event_text_add(words, row->name);
}

/* Names the first row that has one of these changes. A cause says least about where to look. */
static void add_leading_row(struct event_text *words, const struct diff *diff, u32 changes)
{
	for (size_t at = 1; at <= DIFF_TABLES; at++) {
		const struct diff_table *table = &diff->tables[at % DIFF_TABLES];

		for (size_t i = 0; i < table->count; i++) {
			if (!(table->rows[i].changes & changes))
				continue;
			event_text_add(words, by_kinds[table->by].name);
			event_text_add(words, " ");
			diff_add_name(words, table, &table->rows[i]);
			event_text_add(words, ": ");
			diff_add_changes(words, table->rows[i].changes);
			return;
		}
	}
}

/* A slowdown of one row is news even beside a change of the total. */
static void add_total_changes(struct event_text *words, const struct diff *diff)
{
	u32 hidden = diff->changes & ~diff->total.changes &
		     (CHANGE_BIT(CHANGE_STALL) | CHANGE_BIT(CHANGE_SLOWER));

	diff_add_changes(words, diff->total.changes);
	words->text[0] = (char)toupper(words->text[0]);
	event_text_add(words, ": ");
	add_movement(words, diff, &diff->total, diff_row_evidence(&diff->total));
	if (!hidden)
		return;
	event_text_add(words, ". See also the ");
	add_leading_row(words, diff, hidden);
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
		 diff_ratio_text(count, "").text, of_ios ? "I/Os" : "waits",
		 diff_ratio_text(each, "").text);
	event_text_add(words, text);
}

const char *diff_headline(struct event_text *words, const struct diff *diff)
{
	static const char *const unchanged[OUTCOME_COUNT] = {
		[OUTCOME_UNKNOWN] =
			"Unknown: the caveats say why these recordings cannot be compared",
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
		add_total_changes(words, diff);
	} else {
		event_text_add(words, "The totals show no clear change, but see the ");
		add_leading_row(words, diff, diff->changes);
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
		return "the two were not recorded alike";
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
	diff_add_changes(words, diff->changes & check->changes);
	return words->text;
}
