/* SPDX-License-Identifier: GPL-2.0 */
/* Copies the current task's registers, and as much of its user stack as is in use. */
#ifndef IOTRACE_CORE_STACK_H
#define IOTRACE_CORE_STACK_H

#include <linux/sizes.h>

#include "core/trace.h"

/* When the buffer is filling up, no more than this is written of a stack. */
#define IOTRACE_SHALLOW_STACK SZ_16K

/*
 * Both run in a task that has a user stack, with interrupts off. They take no lock and bring in no page.
 *
 * How many bytes to copy. Unless they are known to be the whole stack, stop at a page that is absent.
 */
u32 iotrace_stack_extent(const struct iotrace_trace *trace, struct pt_regs *regs, bool *is_whole);
/* For a trace without IOTRACE_F_MIRROR: writes any STACK_PARTs and the STACK, or counts a loss. */
void iotrace_stack_write(struct iotrace_trace *trace, struct iotrace_ring *ring, u64 ticket);

#endif
