// SPDX-License-Identifier: GPL-2.0
/* From the figures of each row to what is said of it, and to its place in its table. */
#include <math.h>

#include "analysis/diff.h"
#include "base/array.h"

/* Of finding any change by chance: half of it among the totals, and half among all the rows. */
#define RISK 0.01
/* The figures that are tested for noise. */
#define TOTAL_TESTS 10
#define ROW_TESTS   8

/* A table speaks for the total if both sides have rows that hold so much of BEFORE's I/O. */
#define MATCHED_SHARE 0.8

#define C(name) CHANGE_BIT(CHANGE_##name)
#define PACES	(C(SLOWER) | C(SLOWER_TAIL) | C(LONGER_WAITS))

const struct figure_kind figure_kinds[FIGURE_COUNT] = {
	[FIGURE_WAIT] = { "wait_ns", "waiting", FORM_AMOUNT, UNIT_NS, SUM_WAIT_NS, true },
	[FIGURE_WAITS] = { "waits", "waits", FORM_AMOUNT, UNIT_COUNT, SUM_WAITS, true },
	[FIGURE_WAIT_MEAN] = { "wait_mean_ns", "mean wait", FORM_MEAN, UNIT_NS, SUM_WAIT_NS, true },
	[FIGURE_WAIT_MAX] = { "wait_max_ns", "longest wait", FORM_LONGEST, UNIT_NS,
			      .of_waits = true },
	[FIGURE_IO_TIME] = { "io_ns", "I/O time", FORM_AMOUNT, UNIT_NS, SUM_IO_NS },
	[FIGURE_IOS] = { "ios", "I/Os", FORM_AMOUNT, UNIT_COUNT, SUM_IOS },
	[FIGURE_BYTES] = { "bytes", "bytes", FORM_AMOUNT, UNIT_BYTES, SUM_BYTES },
	[FIGURE_SIZE] = { "mean_bytes", "mean size", FORM_MEAN, UNIT_BYTES, SUM_BYTES },
	[FIGURE_MEAN] = { "mean_ns", "mean latency", FORM_MEAN, UNIT_NS, SUM_IO_NS },
	[FIGURE_P50] = { "p50_ns", "p50 latency", FORM_QUANTILE, UNIT_NS, .per_mille = 500 },
	[FIGURE_P99] = { "p99_ns", "p99 latency", FORM_QUANTILE, UNIT_NS, .per_mille = 990 },
	[FIGURE_MAX] = { "max_ns", "longest I/O", FORM_LONGEST, UNIT_NS },
};

/*
 * Each says its change if its figure went up, and the opposite if it went down, unless one of
 * the changes that explain it has been said. Those too turn into their opposites.
 */
static const struct {
	enum figure_id figure;
	enum change change;
	u32 explained_by;
} readings[] = {
	{ FIGURE_MAX, CHANGE_STALL, 0 },
	{ FIGURE_WAIT_MAX, CHANGE_STALL, 0 },
	{ FIGURE_SIZE, CHANGE_LARGER, 0 },
	{ FIGURE_MEAN, CHANGE_SLOWER, C(LARGER) },
	{ FIGURE_P99, CHANGE_SLOWER_TAIL, C(LARGER) | C(SLOWER) },
	{ FIGURE_IOS, CHANGE_MORE, 0 },
	{ FIGURE_BYTES, CHANGE_MORE, C(LARGER) },
	{ FIGURE_WAIT_MEAN, CHANGE_LONGER_WAITS, C(LARGER) | C(SLOWER) },
	{ FIGURE_WAITS, CHANGE_MORE_WAITS, C(MORE) },
	{ FIGURE_WAIT, CHANGE_MORE_TIME,
	  C(LARGER) | C(SLOWER) | C(MORE) | C(LONGER_WAITS) | C(MORE_WAITS) },
	{ FIGURE_IO_TIME, CHANGE_MORE_TIME, C(LARGER) | C(SLOWER) | C(MORE) },
};

/* Whether a time has moved further than the size of the I/Os accounts for. */
static bool outruns_size(const struct diff_row *row, const struct figure *figure)
{
	return fabs(log(figure_ratio(figure))) >
	       fabs(log(figure_ratio(&row->figures[FIGURE_SIZE])));
}

static u32 row_changes(const struct diff_row *row)
{
	u32 changes = 0;

	for (size_t i = 0; i < ARRAY_SIZE(readings); i++) {
		const struct figure *figure = &row->figures[readings[i].figure];
		unsigned int down = figure->trend == TREND_DOWN;
		u32 explained_by = readings[i].explained_by;

		if (!figure_has_moved(figure))
			continue;
		if (readings[i].change == CHANGE_SLOWER && outruns_size(row, figure))
			explained_by = 0;
		/* The first figure to speak of a pair has the last word. */
		if (changes & (explained_by << down | 3U << readings[i].change))
			continue;
		changes |= CHANGE_BIT(readings[i].change + down);
	}
	if (changes && !row->groups[BEFORE])
		return C(NEW) | (changes & C(STALL));
	if (changes && !row->groups[AFTER])
		return C(GONE) | (changes & C(STALL_GONE));
	return changes;
}

/* It is the same if its I/O or its waits are, and nothing speaks against that. */
static enum outcome row_outcome(const struct diff *diff, const struct diff_row *row)
{
	const struct figure *figures = row->figures;
	enum outcome outcome = OUTCOME_FEW;

	if (row->changes)
		return OUTCOME_CHANGED;
	if (diff->is_unlike || row->is_doubtful)
		return OUTCOME_UNKNOWN;
	if (figures[FIGURE_MEAN].trend >= TREND_SAME ||
	    figures[FIGURE_WAIT_MEAN].trend >= TREND_SAME)
		outcome = OUTCOME_SAME;
	for (enum figure_id id = 0; id < FIGURE_COUNT; id++) {
		const struct figure_kind *kind = &figure_kinds[id];
		bool leads = kind->of_waits == diff->by_waits;

		if (figures[id].trend == TREND_UNKNOWN && kind->form != FORM_LONGEST &&
		    (leads || (!kind->of_waits && !isnan(figure_ratio(&figures[id])))))
			return OUTCOME_UNKNOWN;
		if (figures[id].trend == TREND_NOISY && kind->form != FORM_QUANTILE)
			outcome = OUTCOME_NOISY;
	}
	return outcome;
}

/*
 * A program that does one I/O after another waits just as much on a slower disk, and gets less
 * done. What it has lost is the time that its I/Os would not have taken at the earlier speed.
 */
static double row_gained(const struct diff *diff, const struct diff_row *row)
{
	const struct figure *time = &row->figures[diff->by_waits ? FIGURE_WAIT : FIGURE_IO_TIME];
	const struct figure *each = &row->figures[diff->by_waits ? FIGURE_WAIT_MEAN : FIGURE_MEAN];
	double net = time->values[AFTER] - time->values[BEFORE];
	double by_speed = time->values[AFTER] * (1 - 1 / figure_ratio(each));

	if (!figure_has_moved(each) || (figure_has_moved(time) && time->trend != each->trend))
		return net;
	return fabs(by_speed) > fabs(net) ? by_speed : net;
}

/*
 * A cause may be only a sliver of each wait, such as the time that it took to get a CPU again. That
 * doubles with the machine's load, and no wait is much longer for it.
 */
static bool row_is_sliver(const struct diff *diff, const struct diff_row *row)
{
	const struct figure *total = &diff->total.figures[FIGURE_WAIT];

	return row->is_part_of_waits &&
	       fabs(row->gained) <
		       (DIFF_TREND_MIN - 1) * fmax(total->values[BEFORE], total->values[AFTER]);
}

static void row_judge(struct diff *diff, struct diff_row *row, struct confidence *confidence)
{
	diff_measure(diff, row, confidence);
	row->changes = row_changes(row);
	row->gained = row_gained(diff, row);
	if (row_is_sliver(diff, row))
		row->changes &= ~(C(LONGER_WAITS) | C(SHORTER_WAITS) | C(MORE_TIME) | C(LESS_TIME));
	row->outcome = row_outcome(diff, row);
}

/* What is not known weighs nothing. */
static int compare_weights(double a, double b)
{
	a = fmax(fabs(a), 0);
	b = fmax(fabs(b), 0);
	return (a < b) - (a > b);
}

static double io_time_gained(const struct diff_row *row)
{
	const double *values = row->figures[FIGURE_IO_TIME].values;

	return values[AFTER] - values[BEFORE];
}

static int compare_rows(const void *left, const void *right)
{
	const struct diff_row *a = left, *b = right;
	int order = !a->changes - !b->changes ?: compare_weights(a->gained, b->gained);

	order = order ?: compare_weights(io_time_gained(a), io_time_gained(b));
	return order ?: strcmp(a->name, b->name);
}

static bool row_is_tested(const struct diff_row *row)
{
	for (enum side_id id = 0; id < SIDES; id++)
		if (max_u64(group_events(row->groups[id], false),
			    group_events(row->groups[id], true)) >= DIFF_EVENTS_MIN)
			return true;
	return false;
}

/*
 * Whether the table shows that nothing in it has had the change @pace, slower or faster, although
 * the total has. Then there is only more of what was always slow, or fast.
 */
static bool table_shows_mix(const struct diff *diff, const struct diff_table *table, u32 pace)
{
	double matched = 0, took = 0, would_take = 0;

	for (const struct diff_row *row = table->rows; row < table->rows + table->count; row++) {
		const double *means = row->figures[FIGURE_MEAN].values;
		double ios = row->figures[FIGURE_IOS].values[AFTER];

		if (row->changes & pace)
			return false;
		if (row->figures[FIGURE_MEAN].trend < TREND_SAME)
			continue;
		matched += row->figures[FIGURE_IOS].values[BEFORE];
		took += ios * means[AFTER];
		would_take += ios * means[BEFORE];
	}
	return matched > MATCHED_SHARE * diff->total.figures[FIGURE_IOS].values[BEFORE] &&
	       fabs(log(took / would_take)) < log(DIFF_TREND_MIN);
}

static void row_blame_mix(struct diff_row *row, unsigned int down)
{
	u32 paces = PACES << down;

	if (row->changes & paces)
		row->changes = (row->changes & ~paces) | C(SLOWER_MIX) << down;
}

/* The same work on a slower disk is slower, so only the tables that tell kinds of work apart count. */
static void diff_find_mix(struct diff *diff)
{
	unsigned int down = !(diff->total.changes & (C(SLOWER) | C(SLOWER_TAIL)));
	u32 pace = (C(SLOWER) | C(SLOWER_TAIL)) << down;
	bool is_mix = false;

	for (struct diff_table *table = diff->tables; table < diff->tables + DIFF_TABLES; table++)
		is_mix |= table->count > 1 && table->by != BY_DISK &&
			  table_shows_mix(diff, table, pace);
	if (!is_mix || !(diff->total.changes & pace))
		return;
	row_blame_mix(&diff->total, down);
	for (struct diff_table *table = diff->tables; table < diff->tables + DIFF_TABLES; table++)
		for (size_t i = 0; i < table->count; i++)
			row_blame_mix(&table->rows[i], down);
}

/* Bonferroni's correction: the more rows there are, the more each must stand out. */
static void diff_judge_rows(struct diff *diff)
{
	struct confidence confidence = { 0 };
	size_t tested = 0;

	for (struct diff_table *table = diff->tables; table < diff->tables + DIFF_TABLES; table++)
		for (size_t i = 0; i < table->count; i++)
			tested += row_is_tested(&table->rows[i]);
	confidence.risk = RISK / 2 / ROW_TESTS / (double)(tested ?: 1);
	for (struct diff_table *table = diff->tables; table < diff->tables + DIFF_TABLES; table++) {
		for (size_t i = 0; i < table->count; i++) {
			row_judge(diff, &table->rows[i], &confidence);
			table->outcomes[table->rows[i].outcome]++;
		}
		array_sort(table->rows, table->count, sizeof(*table->rows), compare_rows);
	}
}

enum figure_id diff_row_evidence(const struct diff_row *row)
{
	unsigned int first = __builtin_ctz(row->changes) & ~1U;
	bool is_mix = first == CHANGE_SLOWER_MIX;

	for (size_t i = 0; i < ARRAY_SIZE(readings); i++)
		if (figure_has_moved(&row->figures[readings[i].figure]) &&
		    (is_mix ? PACES & CHANGE_BIT(readings[i].change) : readings[i].change == first))
			return readings[i].figure;
	return FIGURE_IOS;
}

int diff_compare(struct diff *diff, enum diff_per per)
{
	static const enum by order[DIFF_TABLES] = { BY_CAUSE, BY_PROCESS,  BY_FILE,
						    BY_DISK,  BY_FUNCTION, BY_STACK };
	struct confidence confidence = { .risk = RISK / 2 / TOTAL_TESTS };
	int err;

	for (size_t i = 0; i < DIFF_TABLES; i++)
		diff->tables[i].by = order[i];
	err = diff_fit(diff, per);
	for (size_t i = 0; i < DIFF_TABLES && !err; i++)
		if (diff->tables[i].is_compared)
			err = diff_match(diff, &diff->tables[i]);
	if (err)
		return err;
	for (enum side_id id = 0; id < SIDES; id++)
		diff->total.groups[id] = &diff->sides[id].total;
	row_judge(diff, &diff->total, &confidence);
	diff_judge_rows(diff);
	diff_find_mix(diff);
	diff->changes = diff->total.changes;
	for (struct diff_table *table = diff->tables; table < diff->tables + DIFF_TABLES; table++)
		for (size_t i = 0; i < table->count; i++)
			diff->changes |= table->rows[i].changes;
	diff->outcome = diff->changes ? OUTCOME_CHANGED : diff->total.outcome;
	return 0;
}

void diff_deinit(struct diff *diff)
{
	for (size_t i = 0; i < DIFF_TABLES; i++)
		free(diff->tables[i].rows);
	for (enum side_id id = 0; id < SIDES; id++)
		diff_side_deinit(&diff->sides[id]);
	strings_deinit(&diff->caveats);
}
