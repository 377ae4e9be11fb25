/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Between calltree.c and lanes.c. While a coroutine has open calls, it has a lane: a thread_node
 * that stands for no thread. Lanes are used again, so a process has as many as it ever needed at
 * once, and an export shows each as it does a thread.
 */
#ifndef ANALYSIS_LANES_H
#define ANALYSIS_LANES_H

#include "analysis/calltree.h"

/* NULL if @coroutine, which may be 0, has none. */
struct thread_node *lanes_find(const struct calltree *tree, u32 pid, u64 coroutine);
/* Gives one to the coroutine of @hit, which has none. NULL for want of memory. */
struct thread_node *lanes_take(struct calltree *tree, const struct record_hit *hit);
/* Its coroutine has no open call left. */
void lanes_release(struct calltree *tree, struct thread_node *lane);
/* Before @lane is freed. */
void lanes_forget(struct calltree *tree, struct thread_node *lane);

#endif
