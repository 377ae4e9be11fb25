/* SPDX-License-Identifier: GPL-2.0 */
/* The changes from every CPU, in order of time. */
#ifndef UNWIND_CHANGES_H
#define UNWIND_CHANGES_H

#include "unwind/mmap_events.h"

struct watched_cpu;
struct queued_change;

/* Zeroed, it may be given to changes_deinit(). */
struct changes {
	struct watched_cpu *cpus;
	size_t nr_cpus;
	struct queued_change *queue; /* from next to count */
	size_t next, count;
	size_t bytes;
	u64 serial;
	u64 read_ns;
};

int changes_init(struct changes *changes);
void changes_deinit(struct changes *changes);

/* Queues all that has happened up to now. */
int changes_read(struct changes *changes);
/* Takes those up to @time_ns from the queue. */
int changes_take(struct changes *changes, u64 time_ns, change_fn each, void *data);
/* The last time at which, by the queue, the code of @pid may have changed; or 0. */
u64 changes_latest(const struct changes *changes, u32 pid);

#endif
