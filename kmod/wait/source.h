/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The source of sleeps, and what it keeps for a trace.
 *
 * Its handlers run with interrupts off, and under the lock of a run queue, of a task or of a
 * workqueue. So nothing here wakes a task, allocates, prints, or takes a lock but a cache's.
 */
#ifndef IOTRACE_WAIT_SOURCE_H
#define IOTRACE_WAIT_SOURCE_H

#include "core/source.h"

#define IOTRACE_WAIT_SOURCE 3

struct gendisk;
struct mapped_device;

/* Any CPU writes these words, and none waits for another. */
struct iotrace_wait_memos {
	u8 asleep[PID_MAX_LIMIT]; /* for each thread: its sleep is being followed */
	u64 unwatched[256];	  /* digests of names and cgroups that the filters drop */
	u64 places[1024];	  /* guesses at the place of a sleep */
	bool is_idle_call[512]; /* by number: iotrace_call_kind(), where a call would cost too much */
};

/* All zero unless the trace follows sleeps. Constant once it is set up, but for the tables. */
struct iotrace_wait {
	struct iotrace_wait_memos *memos;
	struct iotrace_cache sleepers;			      /* sleep.h's */
	struct iotrace_cache works;			      /* waker.c's */
	struct gendisk *(*dm_disk)(struct mapped_device *md); /* if set, its module is held */
};

extern const struct iotrace_source iotrace_wait_source;

static __always_inline struct iotrace_wait *iotrace_wait(const struct iotrace_trace *trace)
{
	return iotrace_source_state(trace, IOTRACE_WAIT_SOURCE, struct iotrace_wait);
}

#endif
