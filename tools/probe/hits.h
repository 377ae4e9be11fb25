/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the module's PROBE records into USDT hits and calls, as a plan says. */
#ifndef PROBE_HITS_H
#define PROBE_HITS_H

#include "probe/tails.h"

/* Zeroed, it may be given to hits_deinit(). */
struct hits {
	struct plan *plan;
	struct calls calls;
	struct tails tails;
	u32 unborn; /* COMMAND's PID, until its exec: before that it is a copy of the tool */

	/* No hit costs the program more than the shortest time between two. */
	u64 least_gap_ns, last_ns;
	u32 last_tid;
	u64 looked_ns; /* for hot functions */
};

void hits_init(struct hits *hits, struct plan *plan, struct stream *stream, u32 command_pid);
void hits_deinit(struct hits *hits);

/* @stacks may be NULL. */
int hits_put(struct hits *hits, const struct iotrace_rec_probe *probe,
	     const struct hit_stacks *stacks);
int hits_leave(struct hits *hits, const struct iotrace_rec_leave *leave);
int hits_gap(struct hits *hits, const struct iotrace_rec_gap *gap);
int hits_end(struct hits *hits, u64 time_ns);

/* Adds and removes the sites that the hits so far have called for. */
int hits_serve(struct hits *hits, struct armed *armed);
/* Warns, once for each, of functions whose probes take much of the program's time. */
void hits_watch_heat(struct hits *hits, u64 now_ns);

#endif
