// SPDX-License-Identifier: GPL-2.0
/* Explains a wait by the life of the I/O that it was for: held, queued, and served or handed down. */
#include <linux/major.h>

#include "wait/trail.h"

/* A request is in a queue for a moment even if nothing is ahead. */
#define QUEUE_LEAST_NS	 (100 * NSEC_PER_USEC)
#define QUEUE_LEAST_PART 16
/* With this many other requests in it, a device is shared whatever it takes when idle. */
#define CROWD	   4
#define LAYERS_MAX 8
/* How far back the I/O beneath a stacked one is looked for. */
#define BENEATH_MAX 4096

static u64 follow_held(const struct trail *trail, const struct past_io *io, struct span span)
{
	struct root root = { .cause = io->is_beneath ? CAUSE_STACKED : CAUSE_QUEUE,
			     .dev = io->dev };
	struct trail submitter = *trail;
	u64 ns = span_ns(span);

	if (!ns)
		return 0;
	/* The submitter may have slept for a tag or a throttle. */
	submitter.cgroup = io->owner.cgroup;
	if (io->submitter != trail->sleep->rec.sleeper.tid)
		ns -= trail_follow_thread(&submitter, io->submitter, span);
	if (io->was_throttled)
		root = (struct root){ .cause = CAUSE_THROTTLE,
				      .dev = io->dev,
				      .limit = LIMIT_IO_MAX,
				      .limited = io->owner.cgroup };
	trail_end(trail, ns, root);
	return span_ns(span);
}

/* Whether as many I/Os as make a crowd have ended, anywhere, since @io was issued. */
static bool may_be_crowded(const struct history *history, const struct past_io *io)
{
	const struct past_io *earlier = history_io(history, history->next_io - CROWD);

	return earlier && earlier->end_ns > io->issue_ns;
}

/*
 * A device that serves many requests at once is no slower for another's. So others get a share
 * only if this one took twice as long as it can, or if they were a crowd.
 */
static u64 follow_service(const struct trail *trail, const struct past_io *io, struct span span)
{
	const struct walk *walk = trail->walk;
	u64 served_ns = io->end_ns - io->issue_ns, ns = span_ns(span), others;
	bool is_slow = served_ns > 2 * history_fastest(walk->history, io);
	struct root root = { .cause = CAUSE_DEVICE, .dev = io->dev };
	struct blame blame;

	if (!ns || (!is_slow && !may_be_crowded(walk->history, io)))
		return trail_end(trail, ns, root);
	blame_device(&blame, walk->history, walk->waiter->rec.sleeper.pid, io->dev, io,
		     io->issue_ns, io->end_ns);
	others = blame_others(&blame);
	if (!others || others < (is_slow ? served_ns / 4 : CROWD * served_ns))
		return trail_end(trail, ns, root);
	return trail_share(trail, ns, root, &blame, served_ns);
}

/* Goes back from the end, each time through the I/O beneath that ended last. */
/* NOLINTNEXTLINE(misc-no-recursion): LAYERS_MAX bounds it. */
static u64 follow_beneath(const struct trail *trail, const struct past_io *io, struct span span)
{
	const struct history *history = trail->walk->history;
	u64 number = history_io_after(history, io->end_ns), ns = 0;
	struct trail lower = *trail;
	const struct past_io *part;

	if (++lower.nr_layers > LAYERS_MAX)
		return 0;
	for (unsigned int left = BENEATH_MAX; left && span_ns(span); left--) {
		part = history_io(history, --number);
		if (!part || part->end_ns <= span.from_ns)
			break;
		if (part->above != io->id || part->submit_ns >= span.to_ns)
			continue;
		ns += trail_follow_io(&lower, part, span);
		span.to_ns = part->submit_ns;
	}
	return ns;
}

static bool is_stacked(const struct trail *trail, const struct past_io *io)
{
	const struct device_facts *device = io->id ? context_device(trail->walk->context, io->dev) :
						     NULL;

	return (device && device->stacked) || IOTRACE_DEV_MAJOR(io->dev) == LOOP_MAJOR;
}

/* NOLINTNEXTLINE(misc-no-recursion): as above. */
u64 trail_follow_io(const struct trail *trail, const struct past_io *io, struct span span)
{
	const struct past_freeze *freeze =
		history_freeze(trail->walk->history, io->dev, true, io->start_ns);
	u64 queued_ns = io->issue_ns - io->start_ns, issue_ns = io->issue_ns, whole_ns, ns;

	span = span_within(span, io->submit_ns, io->end_ns);
	whole_ns = span_ns(span);
	if (span.from_ns < io->start_ns)
		follow_held(trail, io, span_within(span, 0, io->start_ns));
	span = span_within(span, io->start_ns, UINT64_MAX);
	/* A suspension first writes out the file system, and that I/O is not held. */
	if (freeze && (io->is_open || io->end_ns >= freeze->end_ns)) {
		trail_end(trail, span_ns(span_within(span, 0, freeze->end_ns)),
			  (struct root){ .cause = CAUSE_FROZEN,
					 .dev = io->dev,
					 .culprit = &freeze->freezer });
		span = span_within(span, freeze->end_ns, UINT64_MAX);
	}
	if (queued_ns < max_u64(QUEUE_LEAST_NS, (io->end_ns - io->start_ns) / QUEUE_LEAST_PART))
		issue_ns = io->start_ns;
	if (span.from_ns < issue_ns)
		trail_wait_turn(trail, CAUSE_QUEUE, io->dev, io, span_within(span, 0, issue_ns));
	span = span_within(span, issue_ns, UINT64_MAX);
	ns = io->id ? follow_beneath(trail, io, span) : 0;
	if (ns || is_stacked(trail, io))
		trail_end(trail, span_ns(span) - ns,
			  (struct root){ .cause = CAUSE_STACKED, .dev = io->dev });
	else
		follow_service(trail, io, span);
	return whole_ns;
}
