/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The places where threads sleep: their kernel stacks. A record has only a keyed hash of one, so
 * no address leaves the kernel, and the slow search for the names is left to process context.
 */
#ifndef IOTRACE_WAIT_PLACE_H
#define IOTRACE_WAIT_PLACE_H

#include "wait/source.h"

struct genl_info;

/* Process context. */
size_t iotrace_place_memory(void);
int iotrace_place_init(struct iotrace_trace *trace);
int iotrace_place_command(struct sk_buff *skb, struct genl_info *info);

/* With interrupts off, for the current task, or one that is picked and not yet on the CPU. */
u64 iotrace_place_of(struct iotrace_trace *trace, struct task_struct *task);
/* The same, but not for the current task. It is quick if the last with that @clue was there too. */
u64 iotrace_place_guess(struct iotrace_trace *trace, struct task_struct *task, u64 clue);

#endif
