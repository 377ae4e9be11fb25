/* SPDX-License-Identifier: GPL-2.0 */
/*
 * I/O and waits over time, in a fixed number of columns. When the trace outgrows them, neighbours
 * are joined and each becomes twice as wide. Zeroed, it is empty.
 *
 * An event is noted only in the columns where it begins and ends, however long it is. A sweep
 * from the left then gives what was going on in each.
 */
#ifndef ANALYSIS_TIMELINE_H
#define ANALYSIS_TIMELINE_H

#include "analysis/slow_event.h"

#define TIMELINE_COLUMNS 512
/* Ten for each power of ten from 1 us to 1000 s, and one below and above. */
#define TIMELINE_ROWS 92
/* Each column keeps this many I/Os of each kind, so the slowest of any range are known. */
#define TIMELINE_SLOWEST 10
/* And this many waits, and I/Os with doubts. */
#define TIMELINE_LONGEST 4

/* The beginnings and ends in a column. Both members wrap around. */
struct edges {
	u64 opened; /* how many more began than ended */
	u64 ns;	    /* the sum of the ends' times, less that of the beginnings' */
};

/* The I/Os that ended in a column. Those with doubts are in no row. */
struct tally {
	u64 ios, bytes, errors;
	u64 rows[TIMELINE_ROWS];
	u32 opened[TIMELINE_ROWS]; /* as in struct edges, for each row */
};

/* Each list has the longest first, and then NULLs. */
enum {
	KEPT_WAITS = LASTING_IO_KINDS * TIMELINE_SLOWEST, /* after a list for each kind of I/O */
	KEPT_DOUBTFUL = KEPT_WAITS + TIMELINE_LONGEST,
	KEPT_COUNT = KEPT_DOUBTFUL + TIMELINE_LONGEST,
};

struct column {
	struct tally tallies[LASTING_IO_KINDS];
	struct edges edges[LASTING_KINDS];
	struct slow_event *kept[KEPT_COUNT]; /* of those that ended in it, or were last seen */
	u64 lost;
};

struct timeline {
	u64 since_ns; /* what an event did before this is left out */
	u64 width_ns;
	u64 first; /* its first column begins this many widths after the clock's zero */
	size_t count;
	bool is_fixed;
	u64 floors[TIMELINE_ROWS]; /* the least whole time of each row */
	struct column columns[TIMELINE_COLUMNS];
};

/* What was going on in a column. Zero it before the first. */
struct sweep {
	u64 busy_ns[LASTING_KINDS]; /* the time that all events spent in it */
	/* Those that went on past its end. */
	u64 open[LASTING_KINDS];
	u32 open_rows[LASTING_IO_KINDS][TIMELINE_ROWS];
};

/* Has an empty timeline take only what happens in this time, in at most @columns. */
void timeline_fix(struct timeline *timeline, u64 from_ns, u64 to_ns, size_t columns);
int timeline_add(struct timeline *timeline, const struct lasting *event);
void timeline_add_lost(struct timeline *timeline, const struct record_lost *lost);
/* Calls @each on the events that it has kept, until one fails. */
int timeline_each_kept(struct timeline *timeline,
		       int (*each)(struct slow_event *slow, const void *data), const void *data);
/* Moves @sweep on to the column @at, from the one before. */
void timeline_sweep(const struct timeline *timeline, size_t at, struct sweep *sweep);
void timeline_deinit(struct timeline *timeline);

static inline u64 timeline_origin_ns(const struct timeline *timeline)
{
	return timeline->first * timeline->width_ns;
}

#endif
