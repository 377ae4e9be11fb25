/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A lookout is a site that is there only to see a tail call return, and that other code passes too:
 * a landing that is not exact, or the exits of a function that is not traced. So that they cannot
 * slow the program, their idle hits have an allowance, and one that overdraws it is withdrawn.
 * Where a call has ended at its jump, a new one is posted for the next call from there.
 */
#ifndef PROBE_LOOKOUTS_H
#define PROBE_LOOKOUTS_H

#include "probe/fetched.h"
#include "probe/plan.h"

/* How many return addresses a trace tries while it runs, and how many of those at once. */
#define LOOKOUTS_LATE_MAX 1024
#define LOOKOUTS_AT_ONCE  64

/* Zeroed, the allowance is whole. */
struct lookouts {
	u64 spent; /* of the allowance */
	u64 spent_ns;
	bool has_withdrawn; /* some that still have their sites */

	struct wanted_landing *wanted; /* a table, in the order in which they came */
	struct wanted_landing *untried;
	bool has_failed;
};

/* Whether a call that jumps at @time_ns can rely on it. */
static inline bool lookout_is_posted(const struct lookout *lookout, u64 time_ns)
{
	return !lookout->is_withdrawn && time_ns >= lookout->since_ns;
}

void lookouts_count_jump(struct lookouts *lookouts);
/* No call awaited this hit of @site. */
void lookouts_count_idle(struct lookouts *lookouts, const struct site *site, u64 time_ns);
/* A call of @callee has returned unseen to @address, which may lie outside @file. */
void lookouts_want(struct lookouts *lookouts, struct plan_file *file, u64 address,
		   struct point *callee);

/* Has the module catch up with those. It fails only for want of memory. */
int lookouts_serve(struct lookouts *lookouts, struct plan *plan, struct armed *armed);
void lookouts_deinit(struct lookouts *lookouts);

#endif
