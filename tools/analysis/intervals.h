/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A view that fills one table for each interval of a live trace. An I/O belongs to the
 * interval in which it ended, however late it is read.
 */
#ifndef ANALYSIS_INTERVALS_H
#define ANALYSIS_INTERVALS_H

#include "analysis/keys.h"

#define INTERVALS_BUDGET (32U << 20)
#define INTERVALS_CACHED 256

struct intervals {
	struct view view; /* first, so that it can be cast back */
	/* Set these after intervals_init(). The first gets each record that is not an I/O. */
	int (*other)(struct intervals *intervals, struct stream *stream,
		     const struct iotrace_rec *rec);
	int (*show)(struct intervals *intervals, struct stream *stream);

	/* For show(). */
	struct groups groups; /* sorted */
	u64 from_ns, to_ns;
	u64 lost;
	u64 shown; /* intervals before this one */

	u64 length_ns, count;
	/* The rows of recent disks and operations, so that most I/Os need no search. */
	struct {
		u64 key;
		struct group *group;
	} cached[INTERVALS_CACHED];
	u64 cached_disks; /* how much had been said of disks' names when it was filled */
};

/* With @length_ns 0 the whole trace is one interval. With @count 0 they have no end. */
void intervals_init(struct intervals *intervals, enum by by, enum measure_id sort, u64 length_ns,
		    u64 count);
void intervals_deinit(struct intervals *intervals);

/* The view's own, for whoever puts others in their place. */
void intervals_tick(struct view *view, struct stream *stream, u64 now_ns);
void intervals_end(struct view *view, struct stream *stream);

#endif
