/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Fills a table of hits and calls from the call tree. A row's time, I/O and waits are counted once,
 * however many of its calls are on the stack. An I/O goes to the calls that were open when it
 * began, even if they have returned.
 */
#ifndef ANALYSIS_PROFILE_H
#define ANALYSIS_PROFILE_H

#include "analysis/calltree.h"
#include "analysis/charge.h"

/* Call it at BEGIN. A tree can serve only one table that goes by more than a call's name. */
void profile_attach(struct groups *groups, struct calltree *tree, struct stream *stream);
/* Takes any record that a view gets, before the tree does. */
int profile_put(struct groups *groups, struct calltree *tree, struct stream *stream,
		const struct iotrace_rec *rec);
/* Needs no tree, since it counts a hit or the end of a call, and nothing that is inside. */
int profile_count(struct groups *groups, struct context *context, const struct record_hit *hit);

#endif
