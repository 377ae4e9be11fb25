/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Fills the table by function from the call tree. A function's time and I/O are counted once,
 * however often it is on the stack. An I/O goes to the calls that were open when it began,
 * even if they have returned.
 */
#ifndef ANALYSIS_PROFILE_H
#define ANALYSIS_PROFILE_H

#include "analysis/calltree.h"
#include "analysis/keys.h"

/* @node is what calltree_ended_by() says. */
int profile_add_call(struct groups *groups, struct context *context, const struct record_hit *call,
		     const struct call_node *node);
int profile_add_io(struct groups *groups, struct context *context, const struct iotrace_rec_io *io,
		   const struct origin *origin);

#endif
