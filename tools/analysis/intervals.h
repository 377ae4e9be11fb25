/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A view that fills one table for each interval of a live trace. An event belongs to
 * the interval in which it ended, however late it is read.
 */
#ifndef ANALYSIS_INTERVALS_H
#define ANALYSIS_INTERVALS_H

#include "analysis/profile.h"

#define INTERVALS_BUDGET (32U << 20)

/* Zeroed, it is empty. */
struct wait_sums {
	u64 count;
	u64 cause_ns[CAUSE_COUNT];
};

struct intervals {
	struct view view; /* first, so that it can be cast back */
	/* Set these after intervals_init(). The first gets all but events, calls and renames. */
	int (*other)(struct intervals *intervals, struct stream *stream,
		     const struct iotrace_rec *rec);
	int (*show)(struct intervals *intervals, struct stream *stream);
	struct groups *functions; /* or NULL: counts hits and calls, and is never emptied */

	/* For show(). */
	struct groups groups; /* sorted */
	u64 from_ns, to_ns;
	struct {
		u64 ios, bytes, errors;
		u64 of_kind[NR_RECORD_KINDS]; /* hits, calls and spans */
	} sums; /* with one layer of each stack of devices, as in the stream's totals */
	struct wait_sums waits;
	u64 lost;
	u64 shown; /* intervals before this one */

	u64 length_ns, count;
	bool of_probes; /* its table is, and so needs the tree */
	struct calltree tree;
};

/* With @length_ns 0 the whole trace is one interval. With @count 0 they have no end. */
void intervals_init(struct intervals *intervals, struct grouping by, enum measure_id sort,
		    u64 length_ns, u64 count);
void intervals_deinit(struct intervals *intervals);

/* The view's own, for whoever puts others in their place. */
void intervals_tick(struct view *view, struct stream *stream, u64 now_ns);
void intervals_end(struct view *view, struct stream *stream);

#endif
