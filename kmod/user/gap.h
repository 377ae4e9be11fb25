/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Puts a GAP between two hits of a thread whenever one between them was not written, so that a
 * reader never pairs an entry with a later call's exit. A mark in the CPU's buffer would not do,
 * since a thread can lose hits on one CPU and go on with its calls on another.
 *
 * A reader that pairs the hits of two threads needs more, since a GAP may be late, or not be due.
 * So such hits are also counted for each process, in a counter that it shares with few others.
 *
 * All of these run in the thread itself, with interrupts off, and take no lock.
 */
#ifndef IOTRACE_USER_GAP_H
#define IOTRACE_USER_GAP_H

#include <linux/bitops.h>
#include <linux/sched.h>

#include "user/source.h"

/* Each thread ID has these two bits, which only the thread that has the ID changes. */
#define IOTRACE_GAP_OPEN(tid) (2UL * (tid))	/* a hit was written since its last GAP or LEAVE */
#define IOTRACE_GAP_OWED(tid) (2UL * (tid) + 1) /* its GAP found no room */

#define IOTRACE_GAPS_SIZE (2UL * PID_MAX_LIMIT / BITS_PER_BYTE)

#define IOTRACE_MISSED_COUNTERS 4096
#define IOTRACE_MISSED_SIZE	(IOTRACE_MISSED_COUNTERS * sizeof(atomic_t))

static inline atomic_t *iotrace_gap_missed(struct iotrace_trace *trace)
{
	return &iotrace_user(trace)->missed[current->tgid % IOTRACE_MISSED_COUNTERS];
}

bool iotrace_gap_pay(struct iotrace_trace *trace);

/* Before a hit is written. If false, there is no room for the GAP that must come first. */
static __always_inline bool iotrace_gap_admit(struct iotrace_trace *trace)
{
	return likely(!test_bit(IOTRACE_GAP_OWED(current->pid), iotrace_user(trace)->gaps)) ||
	       iotrace_gap_pay(trace);
}

/* After a hit was written. */
static __always_inline void iotrace_gap_open(struct iotrace_trace *trace)
{
	if (unlikely(!test_bit(IOTRACE_GAP_OPEN(current->pid), iotrace_user(trace)->gaps)))
		set_bit(IOTRACE_GAP_OPEN(current->pid), iotrace_user(trace)->gaps);
}

/* After a hit was not. */
void iotrace_gap_mark(struct iotrace_trace *trace);

/* Writes the LEAVE of the thread that was @tid. If that is lost, the ID's next thread has a gap. */
void iotrace_gap_leave(struct iotrace_trace *trace, pid_t tid, bool is_exec);

#endif
