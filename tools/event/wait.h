/* SPDX-License-Identifier: GPL-2.0 */
/* The record of a wait: the time that one system call or page fault spent off the CPU for storage. */
#ifndef EVENT_WAIT_H
#define EVENT_WAIT_H

#include "event/record.h"

/* Recordings hold these numbers. A reader takes one that it does not know for CAUSE_UNKNOWN. */
enum cause {
	CAUSE_UNKNOWN,
	CAUSE_DEVICE,
	CAUSE_QUEUE,
	CAUSE_THROTTLE,
	CAUSE_DIRTY_LIMIT,
	CAUSE_JOURNAL,
	CAUSE_PAGE,
	CAUSE_LOCK,
	CAUSE_FROZEN,
	CAUSE_STACKED,
	CAUSE_RECLAIM,
	CAUSE_REMOTE,
	CAUSE_CPU,
	CAUSE_COUNT
};

#define WAIT_PARTS_MAX 16

/* The time that a wait lost to one cause and one culprit. An ID or a PID that is 0 does not apply. */
struct wait_part {
	__u64 ns;
	/*
	 * The ID of a NAME with a line for each sleep, from the waiter's own to the root's. The
	 * first is a kernel function, and each other is "COMM[PID] FUNCTION".
	 */
	__u64 chain;
	__u64 settings; /* likewise: lines "PATH = VALUE", of those that bear on it, as they were */
	__u64 cgroup;	/* these two and the task are the culprit, which may be only a cgroup */
	__u64 file;	/* with CAUSE_REMOTE and no other culprit's file, the mount point */
	__u32 pid;
	__u32 dev; /* where the chain ends; the culprit if that is CAUSE_STACKED */
	char comm[IOTRACE_COMM_SIZE]; /* of the process */
	__u32 waker_tid;	      /* the next thread in the chain */
	__u8 cause;		      /* the first mechanism in the chain */
	__u8 root;		      /* the last; CAUSE_CPU also for a task that was running */
	__u16 reserved;
};

#define WAIT_OLDER (1U << 0) /* it began before the trace, whose start stands for its own */
#define WAIT_OPEN  (1U << 1) /* it had not ended by rec.time_ns */
#define WAIT_FAULT (1U << 2) /* a page fault */

/*
 * A WAIT is written when it ends, or when the trace does. One that lasts is also told once
 * beforehand, as a STALL, which is not an event.
 */
struct record_wait {
	struct iotrace_rec rec;
	__u64 start_ns;
	__u64 duration_ns; /* the sum of its parts. The thread may also have run since the start */
	__u64 cgroup;
	__u64 file;
	__u64 syscall; /* these four are IDs of NAME records, or 0 */
	__u64 function;
	__u64 stack;
	__u64 lua_stack;
	__u32 pid;
	__u32 tid;
	char comm[IOTRACE_COMM_SIZE];
	char process[IOTRACE_COMM_SIZE];
	__u16 nr_parts; /* at least 1 */
	__u16 flags;
	__u32 file_op;		  /* the id of the file operation that it is inside, or 0 */
	struct wait_part parts[]; /* in the order in which each first came */
};

static inline enum cause cause_known(unsigned int cause)
{
	return cause < CAUSE_COUNT ? cause : CAUSE_UNKNOWN;
}

/* Any value gives a name. */
const char *cause_name(unsigned int cause);

#endif
