/* SPDX-License-Identifier: GPL-2.0 */
#ifndef IOTRACE_FS_CALL_H
#define IOTRACE_FS_CALL_H

#include "core/trace.h"

struct gendisk;

/*
 * In a task, with interrupts off, outside a write to the ring. If the task is in a system call
 * that reads a file, or with @writes one that writes or syncs a file, and that file can lie on
 * @disk, this returns the ID of its FILE record. Otherwise it returns 0.
 */
u64 iotrace_call_file(struct iotrace_trace *trace, struct gendisk *disk, bool writes);

#endif
