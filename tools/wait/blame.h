/* SPDX-License-Identifier: GPL-2.0 */
/* Finds who was in a waiter's way, from the I/O that ended meanwhile. */
#ifndef WAIT_BLAME_H
#define WAIT_BLAME_H

#include "wait/history.h"

#define BLAME_MAX 8

struct suspect {
	struct party culprit;
	u64 weight;
	u64 lead; /* of its file over its others */
};

struct blame {
	struct suspect others[BLAME_MAX]; /* those that did enough to be named */
	size_t count;
	struct suspect own; /* the waiter's process */
	u64 journal;
	u64 total; /* of all weights, also of those that are not named */
};

/*
 * Weighs each by the time that its I/O spent in @dev from @from_ns to @to_ns. @except may be NULL.
 * @pid is the waiter's.
 */
void blame_device(struct blame *blame, const struct history *history, u32 pid, u32 dev,
		  const struct past_io *except, u64 from_ns, u64 to_ns);
/* Weighs each by its bytes that were written back then, or just before: to @dev, or if 0 to any. */
void blame_dirtiers(struct blame *blame, const struct history *history, u32 pid, u32 dev,
		    u64 from_ns, u64 to_ns);

static inline u64 blame_others(const struct blame *blame)
{
	u64 weight = 0;

	for (size_t i = 0; i < blame->count; i++)
		weight += blame->others[i].weight;
	return weight;
}

#endif
