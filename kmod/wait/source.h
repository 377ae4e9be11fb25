/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The source of sleeps, and what it keeps for a trace.
 *
 * Its handlers run with interrupts off, and under the lock of a run queue, of a task or of a
 * workqueue. So nothing here wakes a task, allocates, prints, or takes a lock but a cache's.
 */
#ifndef IOTRACE_WAIT_SOURCE_H
#define IOTRACE_WAIT_SOURCE_H

#include <linux/siphash.h>

#include "core/source.h"

#define IOTRACE_WAIT_SOURCE 3

struct gendisk;
struct mapped_device;

/* All zero unless the trace follows sleeps. Constant once it is set up, but for the tables. */
struct iotrace_wait {
	unsigned long *asleep;		      /* a bit for each thread whose sleep is followed */
	DECLARE_BITMAP(initials, U8_MAX + 1); /* of the names that a watched thread can have */
	struct iotrace_cache sleepers;	      /* sleep.h's */
	struct iotrace_cache works;	      /* waker.c's */
	struct iotrace_cache places;	      /* place.c's, as is the next */
	siphash_key_t secret;
	struct gendisk *(*dm_disk)(struct mapped_device *md); /* if set, its module is held */
};

extern const struct iotrace_source iotrace_wait_source;

static __always_inline struct iotrace_wait *iotrace_wait(const struct iotrace_trace *trace)
{
	return iotrace_source_state(trace, IOTRACE_WAIT_SOURCE, struct iotrace_wait);
}

#endif
