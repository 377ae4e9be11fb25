/* SPDX-License-Identifier: GPL-2.0 */
/* What a table can be by, and the columns that it then has. */
#ifndef ANALYSIS_GROUPING_H
#define ANALYSIS_GROUPING_H

#include "analysis/group.h"
#include "base/units.h"

enum by {
	BY_DISK,
	BY_OP, /* of each disk */
	BY_PROCESS,
	BY_COMM,
	BY_CGROUP,
	BY_CONTAINER,
	BY_FILE,
	BY_CAUSE,
	BY_FUNCTION,
	BY_STACK,
	BY_PROBE,

	BY_COUNT
};

#define BY_BIT(by) (1U << (by))
#define BY_DISKS   (BY_BIT(BY_DISK) | BY_BIT(BY_OP))
/* Those whose tables have waits and, unless one key is the cause, I/O. Any two can be paired. */
#define BY_STORAGE (BY_BIT(BY_COUNT) - 1 - BY_BIT(BY_FUNCTION) - BY_BIT(BY_PROBE))

struct by_columns {
	u64 measures;	      /* the MEASURE_BITs that its rows have in any trace */
	u64 usual, if_any;    /* those that a report shows people: always, and if a row has any */
	enum measure_id sort; /* unless another is asked for */
};

struct by_kind {
	const char *name;
	const char *title;
	const struct by_columns *columns;
	const char *flag; /* of 'start', that gives a recording what it needs; or NULL */
	u32 needs;	  /* one of these BEGIN_ flags, if any */
};

extern const struct by_kind by_kinds[BY_COUNT];

/* One key, or two that differ. */
struct grouping {
	enum by keys[GROUP_PARTS];
	bool is_pair;
};

#define GROUPING(by) ((struct grouping){ .keys = { by } })

static inline size_t grouping_count(const struct grouping *by)
{
	return by->is_pair ? 2 : 1;
}

/* The BY_BITs of its keys. */
static inline u32 grouping_bits(const struct grouping *by)
{
	return BY_BIT(by->keys[0]) | BY_BIT(by->keys[by->is_pair]);
}

/* Whether it counts each layer of a stack of devices, and not only the top. */
static inline bool grouping_has_disks(const struct grouping *by)
{
	return grouping_bits(by) & BY_DISKS;
}

/* Whether it goes by latency, and not by the whole time. */
static inline bool grouping_is_of_disks(const struct grouping *by)
{
	return !(grouping_bits(by) & ~BY_DISKS);
}

/* Whether it has waits alone. */
static inline bool grouping_has_cause(const struct grouping *by)
{
	return grouping_bits(by) & BY_BIT(BY_CAUSE);
}

const struct by_columns *grouping_columns(const struct grouping *by);
/* The MEASURE_BITs of its rows, in a trace that has @waits or not. */
u64 grouping_measures(const struct grouping *by, bool waits);
/* The names of its keys, with @between. */
struct short_text grouping_name(const struct grouping *by, const char *between);

/* Reads --by, among the BY_BITs @allowed. */
int grouping_parse(const char *text, u32 allowed, struct grouping *by);
/* Reads --sort, among the MEASURE_BITs @allowed. */
int sort_parse(const char *text, u64 allowed, enum measure_id *sort);

#endif
