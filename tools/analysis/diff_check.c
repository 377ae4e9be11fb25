// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "analysis/diff_check.h"
#include "base/error.h"

#define SLOWDOWNS                                                                                \
	(CHANGE_BIT(CHANGE_STALL) | CHANGE_BIT(CHANGE_SLOWER) | CHANGE_BIT(CHANGE_SLOWER_TAIL) | \
	 CHANGE_BIT(CHANGE_LONGER_WAITS))

static const struct {
	const char *name;
	enum figure_id figure;
} subjects[] = {
	{ "wait", FIGURE_WAIT }, { "ios", FIGURE_IOS }, { "bytes", FIGURE_BYTES },
	{ "mean", FIGURE_MEAN }, { "p50", FIGURE_P50 }, { "p99", FIGURE_P99 },
	{ "max", FIGURE_MAX },
};

static bool parse_limit(struct diff_check *check, const char *text)
{
	size_t whole = strspn(text, "0123456789");
	size_t len = whole + (text[whole] == '.' ? 1 + strspn(text + whole + 1, "0123456789") : 0);
	u64 ns;

	check->is_relative = whole && !strcmp(text + len, "%");
	if (check->is_relative) {
		check->limit = strtod(text, NULL) / 100;
		return isfinite(check->limit);
	}
	if (figure_kinds[check->figure].form == FORM_AMOUNT || !parse_time(text, false, &ns))
		return false;
	check->limit = (double)ns;
	return true;
}

int diff_check_parse(struct diff_check *check, const char *text)
{
	size_t len = strcspn(text, " ><=");
	const char *rest = text + len + strspn(text + len, " ");

	*check = (struct diff_check){ .text = text };
	check->changes = !strcmp(text, "slower") ? SLOWDOWNS : !strcmp(text, "changed") ? ~0U : 0;
	if (check->changes)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(subjects); i++) {
		const char *name = subjects[i].name;

		if (strlen(name) != len || strncmp(text, name, len) != 0)
			continue;
		check->figure = subjects[i].figure;
		if (*rest != '>')
			return fail_usage(
				"--fail-if '%s' needs > and a limit, in quotes for the shell: '%s>20%%'",
				text, name);
		if (parse_limit(check, rest + 1 + strspn(rest + 1, " ")))
			return 0;
		return fail_usage("--fail-if '%s': say how much it may grow, as in '%s>20%%'%s",
				  text, name,
				  figure_kinds[check->figure].form == FORM_AMOUNT ?
					  "" :
					  ", or as a time such as 5ms");
	}
	return fail_usage(
		"--fail-if '%s': give slower, changed, or a limit such as 'wait>20%%' on wait, ios, bytes, mean, p50, p99 or max",
		text);
}

static enum check_result check_figure(const struct diff_check *check, const struct diff *diff,
				      enum figure_id id)
{
	const struct figure_kind *kind = &figure_kinds[id];
	const struct figure *figure = &diff->total.figures[id];
	const struct figure *longest =
		&diff->total.figures[kind->of_waits ? FIGURE_WAIT_MAX : FIGURE_MAX];
	double growth = figure->values[AFTER] - figure->values[BEFORE];
	bool exceeds = growth > check->limit * (check->is_relative ? figure->values[BEFORE] : 1);
	/* A stall makes the noise that would excuse it. */
	bool has_stall = kind->unit == UNIT_NS && longest->trend == TREND_UP;

	if (figure->trend == TREND_NONE || figure->trend == TREND_UNKNOWN)
		return CHECK_UNDECIDED;
	if (exceeds && (figure->is_real || has_stall || kind->form == FORM_LONGEST))
		return CHECK_FAILED;
	if (figure->trend == TREND_FEW || (exceeds && figure->trend == TREND_NOISY))
		return CHECK_UNDECIDED;
	return exceeds ? CHECK_WITHIN_NOISE : CHECK_PASSED;
}

static enum check_result check_changes(const struct diff_check *check, const struct diff *diff)
{
	const struct figure *figures = diff->total.figures;
	enum trend pace = figures[FIGURE_MEAN].trend;

	if (diff->changes & check->changes)
		return CHECK_FAILED;
	if (diff->total.outcome != OUTCOME_CHANGED)
		return diff->total.outcome == OUTCOME_SAME ? CHECK_PASSED : CHECK_UNDECIDED;
	/* That something else has changed does not show that the speed has not. */
	if (pace == TREND_NONE)
		pace = figures[FIGURE_WAIT_MEAN].trend;
	return pace >= TREND_SAME ? CHECK_PASSED : CHECK_UNDECIDED;
}

void diff_check_run(struct diff_check *check, const struct diff *diff)
{
	check->result = check->changes ? check_changes(check, diff) :
					 check_figure(check, diff, check->figure);
	/* A program that always waits can wait no more, but each of its waits can be longer. */
	if (!check->changes && check->figure == FIGURE_WAIT && check->result != CHECK_FAILED &&
	    diff->total.figures[FIGURE_WAIT].trend != TREND_DOWN) {
		enum check_result each = check_figure(check, diff, FIGURE_WAIT_MEAN);

		if (each > check->result) {
			check->result = each;
			check->figure = FIGURE_WAIT_MEAN;
		}
	}
	if (diff->is_incomplete && check->result != CHECK_FAILED)
		check->result = CHECK_UNDECIDED;
}

int diff_checks_status(const struct diff_check *checks, size_t count)
{
	enum check_result worst = CHECK_PASSED;

	for (size_t i = 0; i < count; i++)
		worst = checks[i].result > worst ? checks[i].result : worst;
	return worst == CHECK_FAILED ? EXIT_CHANGED : worst == CHECK_UNDECIDED ? EXIT_UNDECIDED : 0;
}
