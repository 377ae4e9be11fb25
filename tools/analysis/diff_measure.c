// SPDX-License-Identifier: GPL-2.0
/* Works out each figure of a row on both sides, and whether the two differ by more than chance. */
#include <math.h>

#include "analysis/diff.h"

/* From here on a difference is never called none. */
#define DOUBLED 2.0
/* A mean needs events in so many slices. */
#define SLICES_MIN 4
/* Below this many events, an even spread may be luck, and counts are given Poisson's error at least. */
#define EVENTS_MANY 100
/* A quantile needs so many events above it. */
#define TAIL_MIN 10
/* What only one side has is a trend if it is this much of that side's time, or in this much of its slices. */
#define NEW_SHARE  0.05
#define NEW_SPREAD 0.75
/* Runs whose lengths are this close were probably ended by a clock, and not by their work. */
#define SAME_LENGTH 1.05

/* An episode is so many slices that each are so many times the highest of the other side. */
#define EPISODE_SLICES 2
#define EPISODE_FACTOR 3
#define EPISODE_EFFECT 1.5 /* on the whole, at least */

/* A stall is so long, and so many times the longest event of the other side, or of its row there. */
#define STALL_NS	 (100 * NSEC_PER_MSEC)
#define STALL_FACTOR	 10
#define ROW_STALL_NS	 NSEC_PER_SEC
#define ROW_STALL_FACTOR 4

/* One figure of one row, while it is worked out. */
struct trial {
	const struct diff *diff;
	const struct diff_row *row;
	const struct figure_kind *kind;
	struct confidence *confidence;
	struct figure *figure;
	u64 events[SIDES];
	struct estimate estimates[SIDES];
};

static const u64 *trial_slices(const struct trial *trial, enum side_id id, enum course_sum sum)
{
	static const u64 none[COURSE_SLICES];
	const struct group *group = trial->row->groups[id];

	return group ? group->course->slices[sum] : none;
}

static const u64 *trial_counts(const struct trial *trial, enum side_id id)
{
	return trial_slices(trial, id, trial->kind->of_waits ? SUM_WAITS : SUM_IOS);
}

static const u64 *trial_divisors(const struct trial *trial, enum side_id id)
{
	return trial->kind->form == FORM_AMOUNT ? trial->diff->sides[id].lengths :
						  trial_counts(trial, id);
}

static const struct histogram *group_times(const struct group *group, bool waits)
{
	return &group->times[waits ? TIME_WAIT : TIME_MAIN];
}

static enum side_id trial_higher(const struct trial *trial)
{
	return trial->figure->values[AFTER] > trial->figure->values[BEFORE] ? AFTER : BEFORE;
}

/* The higher value over the lower. */
static double trial_factor(const struct trial *trial)
{
	const double *values = trial->figure->values;
	enum side_id high = trial_higher(trial);

	return values[high] == values[!high] ? 1 : values[high] / values[!high];
}

static u64 trial_fewest(const struct trial *trial)
{
	return min_u64(trial->events[BEFORE], trial->events[AFTER]);
}

/* How many times the side's own events there would be, if all that it lost were this row's. */
static double trial_loss_factor(const struct trial *trial, enum side_id id)
{
	const struct totals *totals = &trial->diff->sides[id].stream->totals;
	double lost =
		(double)totals->lost + (trial->kind->of_waits ? (double)totals->lacks.sleeps : 0);

	return 1 + lost / (double)(trial->events[id] ?: trial->events[!id]);
}

/*
 * A change that fills only a part of a recording swells that recording's noise, and so hides
 * itself, and a small drift swells it too. So the slices themselves are compared, once those of the
 * higher side are joined to be as long as the other's.
 */
static bool trial_stands_out(const struct trial *trial)
{
	enum side_id high = trial_higher(trial), low = !high;
	const struct diff_side *sides = trial->diff->sides;
	double lows[COURSE_SLICES], highs[COURSE_SLICES], peak = 0;
	size_t nr_lows, nr_highs, above = 0, far_above = 0;

	if (trial->events[low] < EVENTS_MANY)
		return false;
	nr_lows = slice_ratios(trial_slices(trial, low, trial->kind->sum),
			       trial_divisors(trial, low), sides[low].last + 1, 1, lows);
	nr_highs = slice_ratios(trial_slices(trial, high, trial->kind->sum),
				trial_divisors(trial, high), sides[high].last + 1,
				max_u64(sides[low].slice_ns / sides[high].slice_ns, 1), highs);
	for (size_t i = 0; i < nr_lows; i++)
		peak = fmax(peak, lows[i]);
	for (size_t i = 0; i < nr_highs; i++) {
		above += highs[i] > DIFF_TREND_MIN * peak;
		far_above += highs[i] > EPISODE_FACTOR * peak;
	}
	return (above == nr_highs && min_u64(nr_lows, nr_highs) >= 2 * SLICES_MIN) ||
	       (far_above >= EPISODE_SLICES && trial_factor(trial) >= EPISODE_EFFECT);
}

/* Goes by is_real, unless there are @too_few events to say that nothing has changed. */
static enum trend trial_trend(const struct trial *trial, bool too_few)
{
	double factor = trial_factor(trial);

	if (trial->figure->is_real && factor >= DIFF_TREND_MIN)
		return trial_higher(trial) == AFTER ? TREND_UP : TREND_DOWN;
	if (too_few)
		return TREND_FEW;
	return factor >= DOUBLED ? TREND_NOISY : TREND_SAME;
}

static void trial_test(struct trial *trial)
{
	struct figure *figure = trial->figure;

	figure->margin = confidence_margin(trial->confidence, trial->estimates);
	figure->is_real = log(trial_factor(trial)) > figure->margin || trial_stands_out(trial);
}

/* Whether what only one side has is too much to have missed the other by chance. */
static bool trial_is_novel(const struct trial *trial)
{
	enum side_id id = trial_higher(trial);
	const struct diff_side *side = &trial->diff->sides[id];
	enum course_sum time = trial->kind->of_waits ? SUM_WAIT_NS : SUM_IO_NS;
	double own_ns = (double)diff_side_ns(side), busy = 0;
	double share = own_ns / (own_ns + (double)diff_side_ns(&trial->diff->sides[!id]));

	if (trial->events[id] < DIFF_EVENTS_MIN ||
	    pow(trial->diff->per == PER_RUN ? 0.5 : share, (double)trial->events[id]) >
		    trial->confidence->risk)
		return false;
	for (size_t i = 0; i <= side->last; i++)
		busy += !!trial_counts(trial, id)[i];
	return busy >= NEW_SPREAD * (double)(side->last + 1) ||
	       (double)trial->row->groups[id]->course->sums[time] >=
		       NEW_SHARE * (double)side->total.course->sums[time];
}

static bool is_of_jobs(const struct diff *diff)
{
	u64 before_ns = diff_side_ns(&diff->sides[BEFORE]),
	    after_ns = diff_side_ns(&diff->sides[AFTER]);

	return diff->per == PER_RUN && (double)max_u64(before_ns, after_ns) >
					       SAME_LENGTH * (double)min_u64(before_ns, after_ns);
}

static void estimate_amount(struct trial *trial, enum side_id id)
{
	const struct diff_side *side = &trial->diff->sides[id];
	const u64 *sums = trial_slices(trial, id, trial->kind->sum);
	struct estimate *estimate = &trial->estimates[id];
	size_t count = side->last + 1;

	if (is_of_jobs(trial->diff)) {
		/* A job that is always waiting has no noise per second, but its length has some. */
		struct estimate each = estimate_ratio(sums, trial_counts(trial, id), count);

		*estimate = estimate_phased(sums, side->lengths, count);
		if (each.error > estimate->error) {
			estimate->error = each.error;
			estimate->freedom = each.freedom;
		}
	} else {
		*estimate = estimate_ratio(sums, side->lengths, count);
	}
	if (trial->events[id] && trial->events[id] < EVENTS_MANY)
		estimate->error = fmax(estimate->error, 1 / sqrt((double)trial->events[id]));
	trial->figure->values[id] =
		estimate->value *
		(double)(trial->diff->per == PER_RUN ? diff_side_ns(side) : NSEC_PER_SEC);
}

static enum trend judge_amount(struct trial *trial)
{
	struct figure *figure = trial->figure;
	enum side_id high = trial_higher(trial);
	double factor = trial_factor(trial), losses = trial_loss_factor(trial, !high);

	if (!trial_fewest(trial) || !figure->values[!high]) {
		figure->is_real = figure->values[high] && trial_is_novel(trial);
		/* So it stands, unless the other side has lost nearly as many events. */
		factor = DOUBLED;
	} else if (max_u64(trial->events[BEFORE], trial->events[AFTER]) >= DIFF_EVENTS_MIN) {
		trial_test(trial);
	}
	if (figure->is_real && losses > 1 && factor / losses < DIFF_TREND_MIN) {
		figure->is_real = false;
		return losses > DIFF_TREND_MIN || factor >= DIFF_TREND_MIN ? TREND_UNKNOWN :
									     TREND_SAME;
	}
	return trial_trend(trial, trial_fewest(trial) < DIFF_EVENTS_MIN);
}

static void estimate_mean(struct trial *trial, enum side_id id)
{
	trial->estimates[id] = estimate_ratio(trial_slices(trial, id, trial->kind->sum),
					      trial_counts(trial, id),
					      trial->diff->sides[id].last + 1);
	trial->figure->values[id] = trial->estimates[id].value;
}

/* One burst has no spread over time to go by. It differs if the times hardly overlap. */
static bool trial_is_apart(const struct trial *trial)
{
	enum side_id high = trial_higher(trial);
	const struct group *const *groups = trial->row->groups;
	bool waits = trial->kind->of_waits;

	if (trial_factor(trial) < DOUBLED)
		return false;
	return trial->kind->unit != UNIT_NS ||
	       histogram_quantile(group_times(groups[high], waits), 100) >
		       histogram_quantile(group_times(groups[!high], waits), 900);
}

static enum trend judge_mean(struct trial *trial)
{
	size_t slices = min_u64(trial->estimates[BEFORE].slices, trial->estimates[AFTER].slices);

	if (trial_fewest(trial) < DIFF_EVENTS_MIN)
		return TREND_FEW;
	if (slices >= SLICES_MIN)
		trial_test(trial);
	if (slices < 2 * SLICES_MIN)
		trial->figure->is_real |= trial_is_apart(trial);
	return trial_trend(trial, slices < SLICES_MIN);
}

/* Woodruff's way: the share of the events that are above a quantile has noise as any ratio has. */
static void estimate_quantile(struct trial *trial, enum side_id id)
{
	const struct diff_side *side = &trial->diff->sides[id];
	u64 quantile = histogram_quantile(group_times(&side->total, false), trial->kind->per_mille);
	u64 above[COURSE_SLICES];

	for (size_t i = 0; i <= side->last; i++)
		above[i] = side->times[i].count - histogram_below(&side->times[i], quantile);
	trial->estimates[id] = estimate_ratio(above, trial_counts(trial, id), side->last + 1);
	trial->figure->values[id] = trial->events[id] ? (double)quantile : NAN;
}

static double quantile_log(const struct trial *trial, enum side_id id, double per_mille)
{
	const struct histogram *times = group_times(trial->row->groups[id], false);

	return log((double)(histogram_quantile(times, (unsigned int)per_mille) ?: 1));
}

/*
 * How far chance may have moved the side's quantile, as a logarithm. Its longest event bounds
 * what can be seen above, so the reach below stands for that too.
 */
static double quantile_reach(struct trial *trial, enum side_id id)
{
	const struct estimate *share = &trial->estimates[id];
	double rank = trial->kind->per_mille, tail = 1 - rank / 1000;
	double error = fmax(share->error * share->value,
			    sqrt(tail * (1 - tail) / (double)trial->events[id]));
	double reach = ceil(1000 * error * confidence_factor(trial->confidence, share->freedom));
	double own = quantile_log(trial, id, rank);
	double below = own - quantile_log(trial, id, fmax(rank - reach, 1));

	if (id == trial_higher(trial))
		return below;
	return fmax(below, quantile_log(trial, id, fmin(rank + reach, 1000)) - own);
}

static enum trend judge_quantile(struct trial *trial)
{
	struct figure *figure = trial->figure;

	if (trial_fewest(trial) < TAIL_MIN * 1000U / (1000 - trial->kind->per_mille) ||
	    min_u64(trial->estimates[BEFORE].slices, trial->estimates[AFTER].slices) < SLICES_MIN)
		return TREND_FEW;
	figure->margin = hypot(quantile_reach(trial, BEFORE), quantile_reach(trial, AFTER));
	/* A tail that lies in a few bursts understates its noise, and is no surer than the mean. */
	figure->margin = hypot(figure->margin, trial->row->figures[FIGURE_MEAN].margin);
	figure->is_real = log(trial_factor(trial)) > figure->margin;
	return trial_trend(trial, false);
}

/* This has what was stuck too, and never seen to end. */
static double side_longest(const struct diff_side *side, bool waits)
{
	const struct samples *longest = &side->model.verdict.longest;

	return (double)(!waits	       ? side->model.longest.ns :
			longest->count ? longest->items[0]->weight :
					 0);
}

static void estimate_longest(struct trial *trial, enum side_id id)
{
	const struct group *group = trial->row->groups[id];
	bool waits = trial->kind->of_waits;

	if (trial->row == &trial->diff->total)
		trial->figure->values[id] = side_longest(&trial->diff->sides[id], waits);
	else
		trial->figure->values[id] = group ? (double)group_times(group, waits)->max : 0;
}

/* One event has no noise to be judged by, so only a gross difference counts. */
static enum trend judge_longest(struct trial *trial)
{
	enum side_id high = trial_higher(trial);
	const double *values = trial->figure->values;
	double any_ns = side_longest(&trial->diff->sides[!high], trial->kind->of_waits);

	trial->figure->is_real =
		(values[high] >= STALL_NS && values[high] >= STALL_FACTOR * any_ns) ||
		(values[high] >= ROW_STALL_NS &&
		 values[high] >= ROW_STALL_FACTOR * (values[!high] ?: any_ns));
	return trial->figure->is_real ? trial_trend(trial, false) : TREND_SAME;
}

static const struct {
	void (*estimate)(struct trial *trial, enum side_id id);
	enum trend (*judge)(struct trial *trial);
} forms[] = {
	[FORM_AMOUNT] = { estimate_amount, judge_amount },
	[FORM_MEAN] = { estimate_mean, judge_mean },
	[FORM_QUANTILE] = { estimate_quantile, judge_quantile },
	[FORM_LONGEST] = { estimate_longest, judge_longest },
};

static enum trend trial_run(struct trial *trial)
{
	const struct diff *diff = trial->diff;
	const struct figure_kind *kind = trial->kind;
	const double *values = trial->figure->values;
	unsigned int known = 0;
	enum trend trend;

	if (kind->form == FORM_QUANTILE && trial->row != &diff->total)
		return TREND_NONE;
	for (enum side_id id = 0; id < SIDES; id++) {
		trial->events[id] = group_events(trial->row->groups[id], kind->of_waits);
		if (!diff_side_has(&diff->sides[id], kind->of_waits))
			continue;
		known++;
		if (trial->row->groups[id] || !trial->row->is_doubtful)
			forms[kind->form].estimate(trial, id);
	}
	if (!known || !(trial->events[BEFORE] || trial->events[AFTER] || values[BEFORE] > 0 ||
			values[AFTER] > 0))
		return known == 1 ? TREND_UNKNOWN : TREND_NONE;
	if (known < SIDES || diff->is_unlike || trial->row->is_doubtful)
		return TREND_UNKNOWN;
	if (isnan(values[BEFORE]) || isnan(values[AFTER]))
		return TREND_FEW;
	trend = forms[kind->form].judge(trial);
	/* What was lost may hold the change that the rest does not show. */
	if (trend == TREND_SAME && fmax(trial_loss_factor(trial, BEFORE),
					trial_loss_factor(trial, AFTER)) > DIFF_TREND_MIN)
		return TREND_UNKNOWN;
	return trend;
}

void diff_measure(const struct diff *diff, struct diff_row *row, struct confidence *confidence)
{
	for (enum figure_id id = 0; id < FIGURE_COUNT; id++) {
		struct figure *figure = &row->figures[id];
		struct trial trial = { diff, row, &figure_kinds[id], confidence, .figure = figure };

		*figure = (struct figure){ { NAN, NAN }, .margin = NAN };
		figure->trend = trial_run(&trial);
	}
}
