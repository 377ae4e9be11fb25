/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The walk from a waiter to the root of its wait, for chain.c and request.c. Each step explains
 * what it can of a stretch of time, and returns how much that was. Its caller accounts for the rest.
 */
#ifndef WAIT_TRAIL_H
#define WAIT_TRAIL_H

#include "wait/blame.h"
#include "wait/parts.h"

struct span {
	u64 from_ns, to_ns;
};

static inline u64 span_ns(struct span span)
{
	return span.to_ns > span.from_ns ? span.to_ns - span.from_ns : 0;
}

/* What @span has of the time from @from_ns to @to_ns. */
static inline struct span span_within(struct span span, u64 from_ns, u64 to_ns)
{
	return (struct span){ max_u64(span.from_ns, from_ns), min_u64(span.to_ns, to_ns) };
}

struct walk {
	const struct history *history;
	struct context *context;
	const struct past_sleep *waiter;
	unsigned int steps;	/* that are left, so that no wait takes long to explain */
	struct draft_part part; /* its links are the chain so far */
};

/* What the steps so far have settled. Each step has its own copy. */
struct trail {
	struct walk *walk;
	struct draft_parts *parts;
	const struct past_sleep *sleep; /* the last of the chain */
	struct party holder;		/* is to blame, unless somebody was in its own way */
	u64 cgroup;			/* of the I/O that the last thread is held up with, or 0 */
	enum cause cause;		/* CAUSE_UNKNOWN until a mechanism is met */
	u8 nr_links, nr_layers;
};

/* Where a chain ends. */
struct root {
	enum cause cause;
	u32 dev;
	const struct party *culprit; /* or NULL */
	enum limit limit;
	u64 limited;
};

/* These two return @ns. */
u64 trail_end(const struct trail *trail, u64 ns, struct root root);
/* Gives each in @blame its share of @ns, counting @more weight for nobody. */
u64 trail_share(const struct trail *trail, u64 ns, struct root root, const struct blame *blame,
		u64 more);

/* By the sleeps of the thread @tid. */
u64 trail_follow_thread(const struct trail *trail, u32 tid, struct span span);
/* By @io. All of @span that lies within its life is explained. */
u64 trail_follow_io(const struct trail *trail, const struct past_io *io, struct span span);
/* As a wait for those who were using @dev. All of @span is explained. */
u64 trail_wait_turn(const struct trail *trail, enum cause cause, u32 dev,
		    const struct past_io *except, struct span span);

#endif
