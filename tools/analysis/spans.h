/* SPDX-License-Identifier: GPL-2.0 */
/* Between calltree.c and spans.c. */
#ifndef ANALYSIS_SPANS_H
#define ANALYSIS_SPANS_H

#include "analysis/calltree.h"

void call_node_init(struct call_node *node, struct call_node *caller, const struct record_hit *hit);

/* @node is NULL if the tree has none for the call. */
void spans_enter(const struct span_hooks *hooks, struct thread_node *thread, struct call_node *node,
		 const struct record_hit *enter);
void spans_leave(const struct span_hooks *hooks, struct thread_node *thread, struct call_node *node,
		 const struct record_hit *call);
/* Closes the spans from @depth inwards, ahead of their calls. */
void spans_cut(const struct span_hooks *hooks, struct thread_node *thread, u16 depth, u64 end_ns);

#endif
