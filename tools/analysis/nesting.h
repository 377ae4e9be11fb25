/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Fills the table by function. It follows which calls are inside which, so that a
 * function's time and I/O are counted once however often it is on the stack, and an I/O
 * goes to the calls that were open when it began, even if they have returned.
 */
#ifndef ANALYSIS_NESTING_H
#define ANALYSIS_NESTING_H

#include "analysis/keys.h"

/* Of calls that are open or have I/O in flight, and of those I/Os. */
#define NESTING_CALLS_MAX   (1U << 16)
#define NESTING_TICKETS_MAX (1U << 16)

struct nest_thread;
struct nest_ticket;

/* Zeroed, it is empty. */
struct nesting {
	u64 unfollowed; /* calls and I/Os whose callers there was no room to remember */

	struct nest_thread *threads;
	struct nest_ticket *tickets;
	size_t nr_calls;
};

/* Takes any record that a view gets. */
int nesting_put(struct nesting *nesting, struct groups *groups, struct stream *stream,
		const struct iotrace_rec *rec);
void nesting_deinit(struct nesting *nesting);

#endif
