/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A trace, and the list of them.
 *
 * Locks, outermost first: a trace's lock, then the list's lock in trace.c or a lock that
 * one file keeps to itself. None is held while hooks or breakpoints go in or come out: a trace
 * is set up before anyone can find it, and taken down by workers, which no signal reaches.
 * Handlers take no lock: what they read is constant while they are attached, and what
 * they write is their CPU's, their request's, or in a cache.
 */
#ifndef IOTRACE_CORE_TRACE_H
#define IOTRACE_CORE_TRACE_H

#include <linux/workqueue.h>

#include "core/buffer.h"
#include "core/cache.h"
#include "core/config.h"
#include "core/hook.h"
#include "core/task_table.h"

#define IOTRACE_MAX_TRACES 16
/* A command gives up on a worker that has made no progress for this long. */
#define IOTRACE_PATIENCE	  (15 * HZ)
#define IOTRACE_MAX_SOURCES	  8
#define IOTRACE_SOURCE_STATE_SIZE 192

struct iotrace_selves;
struct iotrace_task_set;
struct net;
struct netlink_ext_ack;
struct sk_buff;
struct sock;

struct iotrace_counts {
	u64 delivered;
	u64 filtered;
	u64 hidden; /* of filtered */
	u64 lost[__IOTRACE_LOSS_COUNT];
	u64 context_lost;
	u64 owners_lost;
	u64 sleeps_lost;
};

/* The last IO record that a CPU has written in one context. */
struct iotrace_last_io {
	u64 time_ns;
	u32 run;
};

/* What the filters on threads go by. */
struct iotrace_dropped {
	u64 cgroup;
	u32 tid;
	char comm[IOTRACE_COMM_SIZE];
};

/* Written only by its CPU, with interrupts off. */
struct iotrace_cpu {
	struct iotrace_counts counts;
	u64 ids;			   /* that have been handed out here */
	u64 named_cgroups[256];		   /* what names.c has written here of late */
	struct iotrace_last_io last_io[3]; /* see last_io.h */
	bool may_pause;			   /* see irq.h */
	struct iotrace_dropped dropped;	   /* the thread that filter.c has last dropped here */
};

/* tasks.h describes both. */
struct iotrace_tasks {
	unsigned long *pid_set;		 /* NULL without a PID filter */
	struct iotrace_task_table table; /* zeroed unless a source needs it */
	bool pid_set_known;
};

struct iotrace_trace {
	/* Read by handlers. */
	u64 disk_bits; /* filter.h's digest of the disks; 0 unless the trace is running */
	u64 start_ns;  /* no handler saw an I/O before this */
	u64 armed_ns;  /* every handler saw all of it after this */
	bool running;
	struct iotrace_config *config;
	struct iotrace_cpu __percpu *cpus;
	struct iotrace_buffers *buffers;
	struct iotrace_tasks tasks;
	struct iotrace_cache owners, errands;	/* see owners.h; only in a trace with origins */
	struct iotrace_selves __percpu *selves; /* likewise */
	u8 sources[IOTRACE_MAX_SOURCES][IOTRACE_SOURCE_STATE_SIZE] __aligned(8); /* see source.h */

	/* Constant. */
	struct sock *socket ____cacheline_aligned;
	u32 port;
	u32 id;
	u32 nr_sources; /* whose init has been called */

	struct kref ref; /* keeps only this structure alive */
	struct work_struct teardown;
	wait_queue_head_t progress; /* of the teardown */
	bool ready;		    /* it can be found; under the list's lock */
	u64 memory;		    /* under the list's lock */
	struct iotrace_hooks hooks; /* changed only by the set-up and the teardown */

	struct mutex lock; /* guards what follows, and keeps the trace from being deleted */
	enum iotrace_state state;
	bool stopping; /* it is deaf, and the state is or will be STOPPED */
	bool doomed;   /* it is deleted once it has no workers */
	bool deleted;
	bool freed;
	u32 nr_stoppers; /* tasks that wait in STOP, and need the trace for their reply */
	u32 nr_workers;	 /* that sources have running; each keeps the trace from being deleted */
	u32 nr_blocked;	 /* of those, the ones that a blocker holds up */
	u32 backlog;	 /* what they have yet to undo; while it falls, they are making progress */
	u64 unseen;	 /* events lost as IOTRACE_LOSS_UNSEEN, which is no one CPU's */
	u64 stop_ns;
};

/* Any context. A handler that sees this sees all that was set up. */
static __always_inline bool iotrace_trace_is_running(const struct iotrace_trace *trace)
{
	/* Pairs with iotrace_trace_start(). */
	return smp_load_acquire(&trace->running);
}

/* The CPU's own counter; call with interrupts off. */
#define iotrace_count(trace, counter) __this_cpu_inc((trace)->cpus->counts.counter)

/* Unbound. Its items may sleep for as long as a process is stuck. */
extern struct workqueue_struct *iotrace_workqueue;

/* All that follows runs in process context, and may sleep. */

u64 iotrace_memory_ceiling(void);
u64 iotrace_memory_used(void);

/* Takes over @config. The sender of @request owns it. Returns it locked, or an ERR_PTR. */
struct iotrace_trace *iotrace_trace_create(struct iotrace_config *config, struct sk_buff *request,
					   struct netlink_ext_ack *extack);

/* Returns the trace with the lowest ID from @id to @last, locked, or NULL. */
struct iotrace_trace *iotrace_trace_lock(u32 id, u32 last);
void iotrace_trace_unlock(struct iotrace_trace *trace);

/* With the trace locked. */
void iotrace_trace_start(struct iotrace_trace *trace);

/* Counts @bytes more against the ceiling, or fewer. */
int iotrace_trace_charge(struct iotrace_trace *trace, s64 bytes, struct netlink_ext_ack *extack);

/* Deletes the traces of the socket that had @port, now that it is closed. */
void iotrace_trace_reap(const struct net *net, u32 port);

/* For teardown.c. Frees all of a deleted trace but the structure, and takes it off the list. */
void iotrace_trace_destroy(struct iotrace_trace *trace);
void iotrace_trace_put(struct iotrace_trace *trace);

#endif
