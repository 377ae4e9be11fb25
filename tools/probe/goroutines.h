/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Go moves a goroutine's stack, and runs it on any thread. So a hit in Go also fetches which
 * goroutine it is of and where that one's stack ends, since a move keeps each frame's distance
 * from there.
 */
#ifndef PROBE_GOROUTINES_H
#define PROBE_GOROUTINES_H

#include "probe/fetched.h"
#include "probe/plan.h"

/* For a role in a function that has ELF_ABI_GO. */
void site_fetch_goroutine(struct site *site, struct role *role, struct plan_file *file);

/*
 * Adds the sites in Go's runtime, to a plan that is otherwise whole. @with_storage says that the
 * trace has events besides hits.
 */
int plan_goroutines(struct plan *plan, bool with_storage);

/* Has the thread go on with the hit's goroutine, and makes the stack pointer one that stays. */
int goroutine_arrive(struct calls *calls, const struct role *role, const struct values *values,
		     struct moment *moment);

#endif
