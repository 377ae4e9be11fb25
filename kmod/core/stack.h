/* SPDX-License-Identifier: GPL-2.0 */
/* Copies the current task's registers, and as much of its user stack as is in use. */
#ifndef IOTRACE_CORE_STACK_H
#define IOTRACE_CORE_STACK_H

#include "core/trace.h"

/*
 * In the task's own context, within a write to @ring. Writes the STACK record, after any
 * STACK_PARTs, if the trace asks for stacks and the task has one. It takes no lock, brings in no
 * page and remembers nothing. What finds no room is counted as lost context.
 */
void iotrace_stack_write(struct iotrace_trace *trace, struct iotrace_ring *ring, u64 ticket);

#endif
