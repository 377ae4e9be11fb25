/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes the names of disks and cgroups into the stream, while they are certain
 * to exist. Each CPU remembers what it has named of late, so no state is shared.
 * Any context but NMI, with interrupts off.
 */
#ifndef IOTRACE_NAMES_H
#define IOTRACE_NAMES_H

#include <linux/sched.h>

#include "trace.h"

struct gendisk;

/* Within a write to @ring. Returns false if there was no room. */
bool iotrace_names_disk(struct iotrace_trace *trace, struct iotrace_ring *ring,
			struct gendisk *disk);

/* Outside a write. The caller keeps @cgroup alive. */
void iotrace_names_cgroup(struct iotrace_trace *trace, struct cgroup *cgroup);

/* The kernel pads a task's name with NUL. Without task_lock(), a rename can tear it. */
static inline void iotrace_names_current(char comm[IOTRACE_COMM_SIZE])
{
	memcpy(comm, current->comm, IOTRACE_COMM_SIZE);
	comm[IOTRACE_COMM_SIZE - 1] = '\0';
}

#endif
