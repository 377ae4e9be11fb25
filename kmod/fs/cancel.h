/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reports dirty pages that are thrown away. They go one by one, so each CPU adds up a run of one
 * owner's in one file. Any context but NMI, with interrupts off, outside a write to the ring.
 */
#ifndef IOTRACE_FS_CANCEL_H
#define IOTRACE_FS_CANCEL_H

#include "fs/source.h"

/* @file is the ID of a FILE record, or 0. */
void iotrace_cancel_add(struct iotrace_trace *trace, u64 file, u32 owner, u64 bytes);
/* Writes a CANCEL record for @run, and empties it. */
void iotrace_cancel_write(struct iotrace_trace *trace, struct iotrace_cancel_run *run);

static inline void iotrace_cancel_flush(struct iotrace_trace *trace)
{
	struct iotrace_cancel_run *run = &this_cpu_ptr(iotrace_fs(trace)->cpus)->cancelled;

	if (unlikely(run->bytes))
		iotrace_cancel_write(trace, run);
}

/* Process context, once the hooks are detached: writes what each CPU has left. */
void iotrace_cancel_settle(struct iotrace_trace *trace);

#endif
