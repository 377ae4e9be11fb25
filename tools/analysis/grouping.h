/* SPDX-License-Identifier: GPL-2.0 */
/* What a table can be by, and the columns that it then has. */
#ifndef ANALYSIS_GROUPING_H
#define ANALYSIS_GROUPING_H

#include "analysis/group.h"
#include "base/units.h"
#include "event/args.h"

enum by {
	BY_DISK,
	BY_OP, /* of each disk */
	BY_PROCESS,
	BY_THREAD,
	BY_COMM,
	BY_CGROUP,
	BY_CONTAINER,
	BY_FILE,
	BY_DIR,
	BY_EXT,
	BY_CAUSE,
	BY_FUNCTION,
	BY_STACK,
	BY_CALLER,
	BY_PROBE,
	BY_VALUE, /* of a hit, a call or a span */

	BY_COUNT
};

#define BY_BIT(by) (1U << (by))
#define BY_DISKS   (BY_BIT(BY_DISK) | BY_BIT(BY_OP))
#define BY_PATHS   (BY_BIT(BY_FILE) | BY_BIT(BY_DIR) | BY_BIT(BY_EXT))
/* Those that only hits and calls have. A call gives them to the I/O and the waits inside it. */
#define BY_PROBES (BY_BIT(BY_FUNCTION) | BY_BIT(BY_PROBE) | BY_BIT(BY_VALUE))
/* Those that only I/O and waits have. */
#define BY_STORAGE (BY_DISKS | BY_PATHS | BY_BIT(BY_CAUSE))
#define BY_ANY	   (BY_BIT(BY_COUNT) - 1)

/* What the rows of a table count. */
#define COUNTS_CALLS (1U << 0) /* and spans */
#define COUNTS_HITS  (1U << 1)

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
	u8 counts;		/* COUNTS_ flags, from grouping_fit() on */
	bool of_file_use;	/* likewise: its rows set file operations beside their I/O */
	struct arg_place value; /* with BY_VALUE */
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

/* Whether its rows are of hits and calls, and have only the I/O and waits inside those. */
static inline bool grouping_is_of_probes(const struct grouping *by)
{
	return by->counts || (grouping_bits(by) & BY_PROBES);
}

/* A call's result is not known while its I/O and waits come. */
static inline bool grouping_has_result(const struct grouping *by)
{
	return (grouping_bits(by) & BY_BIT(BY_VALUE)) && by->value.role == ROLE_RESULT;
}

static inline bool grouping_takes_storage(const struct grouping *by)
{
	return by->counts != COUNTS_HITS && !grouping_has_result(by);
}

/*
 * Settles what it counts in a trace with these BEGIN_ flags. Without disks, any table that can
 * counts calls and hits. Returns a key that the trace has nothing for, or NULL.
 */
const struct by_kind *grouping_fit(struct grouping *by, u32 begin_flags);

const struct by_columns *grouping_columns(const struct grouping *by);
/* The MEASURE_BITs of its rows, in a trace that has @waits or not. */
u64 grouping_measures(const struct grouping *by, bool waits);
/* Those that they may have in some trace. */
u64 grouping_any_measures(const struct grouping *by);
/* Of the key at @index, in capitals for a @title. */
struct short_text grouping_key_name(const struct grouping *by, size_t index, bool title);
/* The names of its keys, with @between. */
struct short_text grouping_name(const struct grouping *by, const char *between);

/* Reads --by, among the BY_BITs @allowed. */
int grouping_parse(const char *text, u32 allowed, struct grouping *by);
/* Reads --sort, among the MEASURE_BITs @allowed. */
int sort_parse(const char *text, u64 allowed, enum measure_id *sort);

#endif
