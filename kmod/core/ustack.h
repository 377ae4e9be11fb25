/* SPDX-License-Identifier: GPL-2.0 */
/* Copies what a reader needs to unwind the stack of the task that submits an I/O. */
#ifndef IOTRACE_CORE_USTACK_H
#define IOTRACE_CORE_USTACK_H

#include "core/trace.h"

/*
 * Within a write to @ring, in the submitting task. Writes nothing if the trace wants
 * no stacks or the task has none. Never faults a page in. False if there was no room.
 */
bool iotrace_ustack_write(struct iotrace_trace *trace, struct iotrace_ring *ring, u64 submit_id);

#endif
