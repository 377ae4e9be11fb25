// SPDX-License-Identifier: GPL-2.0
/* The end of a chain: turns it into parts. */
#include "wait/trail.h"

u64 trail_end(const struct trail *trail, u64 ns, struct root root)
{
	const struct iotrace_rec_sleep *waiter = &trail->walk->waiter->rec;
	struct draft_part *part = &trail->walk->part;

	if (!ns)
		return 0;
	part->ns = ns;
	part->chain_ns = ns;
	part->cause = trail->cause ?: root.cause;
	part->root = root.cause;
	part->dev = root.dev;
	part->mount = part->cause == CAUSE_REMOTE ? waiter->dev : 0;
	part->culprit = root.culprit ? *root.culprit : trail->holder;
	part->limit = root.limit;
	part->limited = root.limited;
	part->nr_links = trail->nr_links;
	if (part->cause == CAUSE_RECLAIM) {
		part->limit = LIMIT_MEMORY;
		part->limited = waiter->sleeper.cgroup;
	}
	parts_add(trail->parts, part);
	return ns;
}

u64 trail_share(const struct trail *trail, u64 ns, struct root root, const struct blame *blame,
		u64 more)
{
	u64 left = ns;

	for (const struct suspect *suspect = blame->others; suspect < blame->others + blame->count;
	     suspect++) {
		root.culprit = &suspect->culprit;
		left -= trail_end(trail, (__uint128_t)ns * suspect->weight / (blame->total + more),
				  root);
	}
	/* A process is its own culprit only if nobody else was in the way. */
	root.culprit = !blame->count && !more && !trail->holder.pid &&
				       blame->own.weight > blame->total / 2 ?
			       &blame->own.culprit :
			       NULL;
	trail_end(trail, left, root);
	return ns;
}

u64 trail_wait_turn(const struct trail *trail, enum cause cause, u32 dev,
		    const struct past_io *except, struct span span)
{
	const struct walk *walk = trail->walk;
	struct root root = { .cause = cause, .dev = dev };
	struct blame blame;
	u64 idle_ns;

	if (!dev || !span_ns(span))
		return trail_end(trail, span_ns(span), root);
	blame_device(&blame, walk->history, walk->waiter->rec.sleeper.pid, dev, except,
		     span.from_ns, span.to_ns);
	/* While the device was idle, nobody was ahead. */
	idle_ns = blame.total < span_ns(span) / 2 ? span_ns(span) - blame.total : 0;
	/* The waiter's own requests and the journal's were ahead only for having been held up too. */
	if (!idle_ns && blame_others(&blame) >= blame.total / 3)
		blame.total -= blame.count ? blame.own.weight + blame.journal : 0;
	return trail_share(trail, span_ns(span), root, &blame, idle_ns);
}
