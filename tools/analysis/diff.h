/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What changed between two recordings. The text, the JSON and the page only lay it out.
 * docs/reference/diff.md gives the method.
 */
#ifndef ANALYSIS_DIFF_H
#define ANALYSIS_DIFF_H

#include <math.h>

#include "analysis/diff_side.h"
#include "analysis/noise.h"

/* In the order in which they are shown. */
#define DIFF_TABLES 6
#define DIFF_BY                                                                      \
	(BY_BIT(BY_CAUSE) | BY_BIT(BY_PROCESS) | BY_BIT(BY_FILE) | BY_BIT(BY_DISK) | \
	 BY_BIT(BY_FUNCTION) | BY_BIT(BY_STACK))

/* With fewer events than this, a figure is not judged. */
#define DIFF_EVENTS_MIN 20
/* Two runs differ by causes that neither shows within itself, so a smaller factor is no trend. */
#define DIFF_TREND_MIN 1.1

/* What amounts are divided by. */
enum diff_per {
	PER_AUTO,
	PER_SECOND,
	PER_RUN,
};

enum figure_id {
	FIGURE_WAIT,
	FIGURE_WAITS,
	FIGURE_WAIT_MEAN,
	FIGURE_WAIT_MAX,
	FIGURE_IO_TIME,
	FIGURE_IOS,
	FIGURE_BYTES,
	FIGURE_SIZE,
	FIGURE_MEAN,
	FIGURE_P50,
	FIGURE_P99,
	FIGURE_MAX,

	FIGURE_COUNT
};

enum figure_form {
	FORM_AMOUNT,   /* per second, or per run */
	FORM_MEAN,     /* per event */
	FORM_QUANTILE, /* only the total has these */
	FORM_LONGEST,
};

struct figure_kind {
	const char *key;   /* in JSON */
	const char *title; /* for people */
	enum figure_form form;
	enum measure_unit unit;
	enum course_sum sum;
	bool of_waits;
	u16 per_mille;
};

extern const struct figure_kind figure_kinds[FIGURE_COUNT];

enum trend {
	TREND_NONE,    /* neither recording has it */
	TREND_UNKNOWN, /* they cannot be compared in it */
	TREND_FEW,     /* there are too few events to tell */
	TREND_NOISY,   /* it has doubled or halved, and yet that may be chance */
	TREND_SAME,
	TREND_UP,
	TREND_DOWN,
};

struct figure {
	double values[SIDES]; /* NAN if it is not known */
	double margin;	      /* within which chance keeps the logarithm of their ratio; or NAN */
	enum trend trend;
	bool is_real; /* the difference is not chance, though it may be too small to be a trend */
};

/* What can be said of a row. Each is followed by its opposite. */
enum change {
	CHANGE_NEW,
	CHANGE_GONE,
	CHANGE_STALL,
	CHANGE_STALL_GONE,
	CHANGE_SLOWER,
	CHANGE_FASTER,
	CHANGE_LARGER,
	CHANGE_SMALLER,
	CHANGE_SLOWER_TAIL,
	CHANGE_FASTER_TAIL,
	CHANGE_MORE,
	CHANGE_LESS,
	CHANGE_SLOWER_MIX,
	CHANGE_FASTER_MIX,
	CHANGE_LONGER_WAITS,
	CHANGE_SHORTER_WAITS,
	CHANGE_MORE_WAITS,
	CHANGE_FEWER_WAITS,
	CHANGE_MORE_TIME,
	CHANGE_LESS_TIME,

	CHANGE_COUNT
};

#define CHANGE_BIT(change) (1U << (change))

/* 1 if the first of these CHANGE_BITs is for the worse, -1 if for the better, and 0 for none. */
static inline int changes_direction(u32 changes)
{
	return !changes ? 0 : __builtin_ctz(changes) % 2 ? -1 : 1;
}

enum outcome {
	OUTCOME_CHANGED,
	OUTCOME_UNKNOWN,
	OUTCOME_NOISY,
	OUTCOME_SAME,
	OUTCOME_FEW,

	OUTCOME_COUNT
};

struct diff_row {
	const char *name;		   /* not escaped. A stack has a line for each frame */
	const struct group *groups[SIDES]; /* NULL where it has no I/O and no wait */
	bool is_part_of_waits;		   /* it is a cause, or the time of waits at no disk */
	bool is_doubtful;		   /* one side may have more of it than is seen */

	struct figure figures[FIGURE_COUNT];
	double gained; /* nanoseconds per second or per run, or NAN */
	u32 changes;   /* CHANGE_BITs */
	enum outcome outcome;
};

struct diff_table {
	enum by by;
	bool is_compared;
	struct diff_row
		*rows; /* those that changed come first, and then by the time gained or lost */
	size_t count;
	size_t outcomes[OUTCOME_COUNT];
};

/* Zero it, fill both sides, and call diff_compare(). It is large. */
struct diff {
	struct diff_side sides[SIDES];

	enum diff_per per;
	bool by_waits;	    /* both have waits. Otherwise the time of the I/O stands in */
	bool is_unlike;	    /* they have no events of one kind and filter, so nothing is judged */
	bool is_incomplete; /* one lacks a part, so that finding no change proves little */
	struct strings caveats; /* sentences, not escaped, on all that limits the comparison */

	struct diff_row total;
	struct diff_table tables[DIFF_TABLES];
	enum outcome outcome; /* changed, if the total or any row has */
	u32 changes;	      /* of all those */
};

int diff_compare(struct diff *diff, enum diff_per per);
/* The figure that shows the first change of a row that has one. */
enum figure_id diff_row_evidence(const struct diff_row *row);
void diff_deinit(struct diff *diff);

/* The rest is between the parts of diff_compare(). */

/* Settles per, by_waits and the tables that can be compared, and adds the caveats of those. */
int diff_fit(struct diff *diff, enum diff_per per);
/* Gives the table its rows, by their names. */
int diff_match(struct diff *diff, struct diff_table *table);
/* Fills in the row's figures. */
void diff_measure(const struct diff *diff, struct diff_row *row, struct confidence *confidence);

static inline bool diff_side_has(const struct diff_side *side, bool waits)
{
	return waits ? side->model.has_waits : !(diff_side_flags(side) & BEGIN_NO_DISKS);
}

/* @group may be NULL. */
static inline u64 group_events(const struct group *group, bool waits)
{
	return group ? group->times[waits ? TIME_WAIT : TIME_MAIN].count : 0;
}

static inline double figure_ratio(const struct figure *figure)
{
	return figure->values[AFTER] / figure->values[BEFORE];
}

/* The least logarithm of a ratio that would be a trend; or NAN. */
static inline double figure_noise(const struct figure *figure)
{
	return figure->margin < log(DIFF_TREND_MIN) ? log(DIFF_TREND_MIN) : figure->margin;
}

static inline bool figure_has_moved(const struct figure *figure)
{
	return figure->trend == TREND_UP || figure->trend == TREND_DOWN;
}

#endif
