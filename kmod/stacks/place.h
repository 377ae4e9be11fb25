/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The places where threads sleep or submit I/O: their kernel stacks. A record has only a keyed hash
 * of one, so no address leaves the kernel, and the slow search for the names is left to process
 * context.
 */
#ifndef IOTRACE_STACKS_PLACE_H
#define IOTRACE_STACKS_PLACE_H

#include "stacks/source.h"

struct genl_info;

/* Process context. */
size_t iotrace_place_memory(void);
int iotrace_place_init(struct iotrace_trace *trace);
int iotrace_place_command(struct sk_buff *skb, struct genl_info *info);

/*
 * With interrupts off, for the current task, or one that is picked and not yet on the CPU.
 * In a kprobe's handler, @probed has its registers; else it is NULL.
 */
u64 iotrace_place_of(struct iotrace_trace *trace, struct task_struct *task, struct pt_regs *probed);
/* The same, but not for the current task. It is quick if that is at *@guess, which it updates. */
u64 iotrace_place_guess(struct iotrace_trace *trace, struct task_struct *task, u64 *guess);

#endif
