/* SPDX-License-Identifier: GPL-2.0 */
/* Between calltree.c and slices.c. */
#ifndef ANALYSIS_SLICES_H
#define ANALYSIS_SLICES_H

#include "analysis/calltree.h"

void call_node_init(struct call_node *node, struct call_node *caller, const struct record_hit *hit);

/* @node is NULL if the tree has none for the call. */
void slices_enter(const struct slice_hooks *hooks, struct thread_node *thread,
		  struct call_node *node, const struct record_hit *enter);
void slices_leave(const struct slice_hooks *hooks, struct thread_node *thread,
		  struct call_node *node, const struct record_hit *call);
/* Closes the slices from @depth inwards, ahead of their calls. */
void slices_cut(const struct slice_hooks *hooks, struct thread_node *thread, u16 depth, u64 end_ns);

#endif
