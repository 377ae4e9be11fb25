/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A table of rows, in bounded memory. When it outgrows its budget, the rows that sort
 * last are folded into one, so the heavy rows stay and the sums are still whole.
 */
#ifndef ANALYSIS_GROUPS_H
#define ANALYSIS_GROUPS_H

#include "analysis/group.h"

enum by {
	BY_DISK,
	BY_OP, /* of each disk */
	BY_PROCESS,
	BY_CGROUP,
	BY_FILE,
	BY_FUNCTION,
	BY_STACK,
	BY_PROBE,

	BY_COUNT
};

#define BY_BIT(by) (1U << (by))

struct by_kind {
	const char *name;
	const char *title;
	const char *flag;     /* of 'start', that gives a recording what it needs */
	u32 needs;	      /* one of these BEGIN_ flags, if any */
	u32 measures;	      /* the MEASURE_BITs that its rows have */
	u32 usual, if_any;    /* those that a report shows people: always, and if a row has any */
	enum measure_id sort; /* unless another is asked for */
};

extern const struct by_kind by_kinds[BY_COUNT];

/* Reads --by, among the BY_BITs @allowed. */
int by_parse(const char *text, u32 allowed, enum by *by);
/* Reads --sort, among the MEASURE_BITs @allowed. */
int sort_parse(const char *text, u32 allowed, enum measure_id *sort);

/* Zero it, then set the first four. */
struct groups {
	enum by by;
	enum measure_id sort;
	size_t budget;
	bool split; /* keep queue and device time, as a table of disks always does */

	size_t bytes;
	struct group *table; /* after groups_sort(), hh.next gives the order */
	struct group rest;
	u64 folded; /* rows, counted again if they came back */
	u64 *gone;  /* a bit for the hash of each of those */
};

/* Finds a row, or makes it with no name. It lasts until groups_trim(). NULL is a failure. */
struct group *groups_get(struct groups *groups, struct group_key key);
int groups_fold(struct groups *groups);

/* Call it after each event. */
static inline int groups_trim(struct groups *groups)
{
	return groups->bytes > groups->budget ? groups_fold(groups) : 0;
}

/* The largest first; names from A to Z. */
void groups_sort(struct groups *groups);
/* Adds the rows of @more, whose key is the same. */
int groups_merge(struct groups *groups, const struct groups *more);
/* Leaves it empty, and fit for use. */
void groups_clear(struct groups *groups);

static inline size_t groups_count(const struct groups *groups)
{
	return HASH_COUNT(groups->table);
}

#endif
