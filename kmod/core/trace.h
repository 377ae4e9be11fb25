/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A trace, and the list of them.
 *
 * Locks, outermost first: a trace's lock, then the list's lock in trace.c or the lock of
 * watch.c or outcome.c. None is held while hooks or breakpoints go in or come out: a trace
 * is set up before anyone can find it, and taken down by workers, which no signal reaches.
 * Handlers take no lock: what they read is constant while they are attached, and what
 * they write is their CPU's or their request's.
 */
#ifndef IOTRACE_CORE_TRACE_H
#define IOTRACE_CORE_TRACE_H

#include <linux/siphash.h>
#include <linux/workqueue.h>

#include "block/audit.h"
#include "block/inflight.h"
#include "core/buffer.h"
#include "core/config.h"
#include "core/hook.h"

#define IOTRACE_MAX_TRACES 16
/* A command gives up on a worker that has made no progress for this long. */
#define IOTRACE_PATIENCE (15 * HZ)

struct iotrace_writeback_owner;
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
	u64 untracked;	    /* starts that found the table full */
	u64 merged;	    /* requests that were merged into others */
	u64 merged_entries; /* those of them that had an entry, once that is freed */
};

/* Written only by its CPU, with interrupts off. */
struct iotrace_cpu {
	struct iotrace_counts counts;
	u64 named_disks[64]; /* what names.c has written here of late */
	u64 named_cgroups[256];
	struct {
		u64 key;
		u64 id;
	} named_files[128];		   /* likewise, by path.c */
	u64 submit_ids;			   /* handed out here */
	char path[IOTRACE_FILE_PATH_SIZE]; /* path.c's scratch */
	struct iotrace_seen seen[IOTRACE_AUDIT_PLACES];
};

struct iotrace_engine_state {
	enum iotrace_engine kind;
	bool starts_by_bio; /* starts are reported without their request */
	bool can_miss_ends; /* nothing stands in for a completion kprobe that is skipped */
	const struct iotrace_hook *single_end, *batch_end;
};

struct iotrace_trace {
	/* Read by handlers. */
	u64 disk_bits;	 /* filter.h's digest of the disks; 0 unless the trace is running */
	u64 start_ns;	 /* no handler saw an I/O before this */
	u64 armed_ns;	 /* every handler saw all of it after this */
	bool table_full; /* a start has found no entry, ever */
	bool pid_set_known;
	bool running;
	bool has_stacked;	/* a device without requests has had I/O */
	unsigned long *pid_set; /* a bit for each process that the PID filter keeps, or NULL */
	struct iotrace_config *config;
	struct iotrace_cpu __percpu *cpus;
	struct iotrace_buffers *buffers;
	struct iotrace_inflight inflight;
	struct iotrace_engine_state engine;
	struct iotrace_writeback_owner *writeback_owners;
	struct iotrace_audit *audit;
	siphash_key_t secret; /* for the IDs of files */

	/* Constant. */
	struct sock *socket ____cacheline_aligned;
	u32 port;
	u32 id;

	struct kref ref; /* keeps only this structure alive */
	struct work_struct teardown;
	wait_queue_head_t progress; /* of the teardown */
	bool ready;		    /* it can be found; under the list's lock */
	u64 memory;		    /* under the list's lock */
	struct iotrace_hooks hooks; /* changed only by the set-up and the teardown */

	struct mutex lock; /* guards what follows, and keeps the trace from being deleted */
	enum iotrace_state state;
	bool stopping; /* it is deaf, and the state is or will be STOPPED */
	bool doomed;   /* it is deleted once its breakpoints are gone */
	bool deleted;
	bool freed;
	u32 nr_stoppers; /* tasks that wait in STOP, and need the trace for their reply */
	struct list_head probe_files;
	u32 nr_files;
	u32 nr_blocked; /* of those files */
	u32 nr_sites;
	u64 files_changed;
	u64 unseen;
	u64 stop_ns;
	u64 in_flight; /* when it stopped */
};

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
