/* SPDX-License-Identifier: GPL-2.0 */
/* Which disks, owners and I/Os a trace keeps. Any context; no lock. */
#ifndef IOTRACE_CORE_FILTER_H
#define IOTRACE_CORE_FILTER_H

#include <linux/blkdev.h>
#include <linux/hash.h>
#include <linux/major.h>
#include <linux/sched.h>

#include "core/tasks.h"

enum iotrace_filter_result {
	IOTRACE_KEEP,
	IOTRACE_FILTERED,
	IOTRACE_HIDDEN,	   /* filtered, because it is someone else's */
	IOTRACE_ELSEWHERE, /* on a partition that is not traced, and so no event */
};

static inline u64 iotrace_filter_disk_bit(dev_t dev)
{
	return BIT_ULL(hash_32(dev, 6));
}

/* The bits of all of a trace's disks: most other disks then cost one test. */
u64 iotrace_filter_disk_bits(const struct iotrace_config *config);

/* Also false unless the trace is running. */
static inline bool iotrace_filter_disk(const struct iotrace_trace *trace, dev_t dev)
{
	const struct iotrace_config *config;
	unsigned int i;

	/* Pairs with iotrace_trace_start(). */
	if (!(smp_load_acquire(&trace->disk_bits) & iotrace_filter_disk_bit(dev)))
		return false;
	config = trace->config;
	for (i = 0; i < config->nr_disks; i++)
		if (config->disks[i] == dev)
			return true;
	return !config->nr_disks;
}

static inline bool iotrace_disk_is_mapped(struct gendisk *disk)
{
	const char *name = disk->disk_name;

	return name[0] == 'd' && name[1] == 'm' && name[2] == '-';
}

/* Whether its I/O can become that of another device: a stacked one, a loop, or dm-multipath. */
static inline bool iotrace_disk_hands_down(struct gendisk *disk)
{
	return !queue_is_mq(disk->queue) || disk->major == LOOP_MAJOR ||
	       iotrace_disk_is_mapped(disk);
}

/* Whether the trace is running, and @disk's I/O may be traced there or further down. */
static inline bool iotrace_filter_may_reach(const struct iotrace_trace *trace, struct gendisk *disk)
{
	return iotrace_filter_disk(trace, disk_devt(disk)) ||
	       (iotrace_disk_hands_down(disk) && READ_ONCE(trace->disk_bits));
}

bool iotrace_filter_partition(const struct iotrace_trace *trace, dev_t dev, u8 partition);

bool iotrace_filter_name_and_cgroup(const struct iotrace_trace *trace, const char *comm,
				    struct cgroup *cgroup);

/* The whole of the two tests below, which settle only the usual case themselves. */
bool iotrace_filter_task(const struct iotrace_trace *trace, const struct task_struct *task,
			 struct cgroup *cgroup);
enum iotrace_filter_result __iotrace_filter_owner(const struct iotrace_trace *trace, pid_t pid,
						  pid_t tid, const char *comm,
						  struct cgroup *cgroup);

/*
 * With interrupts off. Whether the stacks of an I/O that the current task owns are wanted, given
 * that the I/O is kept. A trace of waits also keeps the I/O of others.
 */
bool iotrace_filter_wants_context(const struct iotrace_trace *trace);

/* Whether only the filter on PIDs has a say about process @pid. */
static __always_inline bool iotrace_filter_is_by_pid(const struct iotrace_config *config, pid_t pid)
{
	return !(config->nr_tids | config->nr_comms | config->nr_cgroups) && pid != config->owner;
}

/* Whether the task and cgroup filters keep a probe's hit by the current task. */
static __always_inline bool iotrace_filter_current(const struct iotrace_trace *trace,
						   struct cgroup *cgroup)
{
	if (likely(iotrace_filter_is_by_pid(trace->config, current->tgid)))
		return iotrace_pid_set_has(trace, current->tgid);
	return iotrace_filter_task(trace, current, cgroup);
}

/*
 * With interrupts off. The same for a hook that most of the machine's threads pass again and again,
 * once the PID set has the task.
 */
bool iotrace_filter_current_often(struct iotrace_trace *trace);

/* An owner that is not known has no @comm. Then, as with no @cgroup, it matches no filter on that. */
static __always_inline enum iotrace_filter_result iotrace_filter_owner(
	const struct iotrace_trace *trace, pid_t pid, pid_t tid, const char *comm,
	struct cgroup *cgroup)
{
	if (likely(!trace->config->nr_pids && iotrace_filter_is_by_pid(trace->config, pid)))
		return IOTRACE_KEEP;
	return __iotrace_filter_owner(trace, pid, tid, comm, cgroup);
}

/* @whole_ns includes the time held. */
static __always_inline bool iotrace_filter_io(const struct iotrace_trace *trace,
					      const struct iotrace_rec_io *io, u64 whole_ns)
{
	const struct iotrace_config *config = trace->config;

	if (whole_ns < config->min_latency)
		return false;
	return likely(!config->has_io_filters) ||
	       ((config->ops & BIT(io->op)) && io->bytes >= config->min_bytes &&
		(io->error || !(config->flags & IOTRACE_F_ERRORS)));
}

#endif
