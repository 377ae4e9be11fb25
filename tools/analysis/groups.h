/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A table of rows, in bounded memory. When it outgrows its budget, the rows that sort
 * last are folded into one, so the heavy rows stay and the sums are still whole.
 */
#ifndef ANALYSIS_GROUPS_H
#define ANALYSIS_GROUPS_H

#include "analysis/grouping.h"
#include "analysis/newcomers.h"
#include "analysis/renames.h"
#include "event/names.h"

#define GROUPS_CACHED	    256
#define GROUPS_PRESENT_BITS 18

/* The hit or call that an event is charged to, in a table of those. */
struct charged_call {
	u64 scope, name; /* IDs of NAMEs. A call has no scope, and no call has no name */
	const struct record_hit *hit; /* NULL if only its name is known or needed */
};

/* Zero it, then set the first five. */
struct groups {
	struct grouping by;
	enum measure_id sort;
	size_t budget;
	bool split; /* keep queue and device time, as a table of disks always does */
	bool waits; /* its trace has them, and so its rows have their columns */

	bool joins_processes; /* may be set too: those of one name have one row, and no PID */
	bool takes_newcomers; /* likewise; its rows are then read only after groups_settle() */

	size_t bytes;
	struct group *table; /* after groups_sort(), hh.next gives the order */
	struct group rest;
	u64 folded;		    /* rows, counted again if they came back */
	u64 *gone;		    /* a bit for the hash of each of those */
	u64 bar;		    /* what the heaviest row of the last fold weighed */
	struct newcomers newcomers; /* none weighs more than that */
	u64 *present;		    /* with those: a bit for the hash of each row, and some more */
	/* From the first rename on, the rows that have a file are in a tree too, by its path. */
	bool has_paths;
	void *paths;

	/* Kept by profile.c. */
	struct charged_call call; /* set before each charge */
	bool calls_are_chosen;	  /* by more than their time or depth */

	/* Kept by keys.c and charge.c. Removing a row empties the cache. */
	u64 serial; /* of the last shared I/O */
	struct names main_threads;
	struct renames renames;
	bool has_cached;
	struct cached_group {
		u64 key;
		u64 disk_changes;
		struct group *group;
	} cached[GROUPS_CACHED];
	/* A thread's file operations in one row that are inside one which has not ended. */
	struct inner_ops {
		u64 key, start_ns, ns;
	} inner[GROUPS_CACHED];
};

static inline bool bit_is_set(const u64 *bits, u32 bit)
{
	return bits[bit / 64] >> bit % 64 & 1;
}

static inline u32 groups_present_bit(u32 hash)
{
	return hash >> (32 - GROUPS_PRESENT_BITS);
}

/* NULL if there is none. @hash is table_hash()'s of @key. */
static inline struct group *groups_find(const struct groups *groups, const struct group_key *key,
					u32 hash)
{
	struct group *group;

	/* A search that fails misses the cache for each row of its chain. */
	if (groups->present && !bit_is_set(groups->present, groups_present_bit(hash)))
		return NULL;
	HASH_FIND_BYHASHVALUE(hh, groups->table, key, sizeof(*key), hash, group);
	return group;
}

/* Finds a row, or makes it with no name. It lasts until groups_trim(). NULL is a failure. */
struct group *groups_get(struct groups *groups, struct group_key key);
/*
 * Offers an I/O that is all for the row of @key, which is not in the table and would be called
 * @parts. Returns whether it went to a newcomer, so that it needs no row.
 */
bool groups_defer(struct groups *groups, const struct group_key *key, u32 hash,
		  const struct part *parts, const struct iotrace_rec_io *io);
/* Makes rows of the latest newcomers, as far as there is room, and folds the others. */
int groups_settle(struct groups *groups);
/* Copies a part for each of the table's keys. Only groups_move() may change a file's name. */
int groups_name(struct groups *groups, struct group *group, const struct part *parts);
int groups_fold(struct groups *groups);

/* Call it after each event. */
static inline int groups_trim(struct groups *groups)
{
	return groups->bytes > groups->budget ? groups_fold(groups) : 0;
}

/* Gives the rows of the file @from, or of the files beneath it, to @to. The table is by file. */
int groups_move(struct groups *groups, const char *from, const char *to);

/* Makes @group a part of the row that goes by @name alone, which may free it. Not for a pair. */
int groups_rename(struct groups *groups, struct group *group, const char *name);
/* Whether a row with this key may have been folded. */
bool groups_has_lost(const struct groups *groups, struct group_key key);

/* The largest first; names from A to Z. */
void groups_sort(struct groups *groups);
/* Adds the rows of @more, whose keys are the same. */
int groups_merge(struct groups *groups, const struct groups *more);
void groups_remove(struct groups *groups, struct group *group);
/* Leaves it with no rows, and fit for the rest of the same trace. */
void groups_clear(struct groups *groups);
void groups_deinit(struct groups *groups);

static inline size_t groups_count(const struct groups *groups)
{
	return HASH_COUNT(groups->table);
}

static inline u64 groups_measures(const struct groups *groups)
{
	return grouping_measures(&groups->by, groups->waits);
}

/* Its GROUP_ flags. */
static inline unsigned int groups_timing(const struct groups *groups)
{
	if (grouping_is_of_disks(&groups->by))
		return GROUP_SPLIT;
	return GROUP_WHOLE | (groups->split ? GROUP_SPLIT : 0);
}

#endif
