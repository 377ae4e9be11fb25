/* SPDX-License-Identifier: GPL-2.0 */
/* Which disks, owners and I/Os a trace keeps. Any context; no lock. */
#ifndef IOTRACE_CORE_FILTER_H
#define IOTRACE_CORE_FILTER_H

#include <linux/hash.h>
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

bool iotrace_filter_partition(const struct iotrace_trace *trace, dev_t dev, u8 partition);

/* The whole of the two tests below, which settle only the usual case themselves. */
bool __iotrace_filter_current(const struct iotrace_trace *trace, struct cgroup *cgroup);
enum iotrace_filter_result __iotrace_filter_owner(const struct iotrace_trace *trace,
						  const struct iotrace_rec_io *io,
						  struct cgroup *cgroup);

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
	return __iotrace_filter_current(trace, cgroup);
}

/* An owner or a @cgroup that is not known matches no filter on it. */
static __always_inline enum iotrace_filter_result iotrace_filter_owner(
	const struct iotrace_trace *trace, const struct iotrace_rec_io *io, struct cgroup *cgroup)
{
	if (likely(!trace->config->nr_pids && iotrace_filter_is_by_pid(trace->config, io->pid)))
		return IOTRACE_KEEP;
	return __iotrace_filter_owner(trace, io, cgroup);
}

static __always_inline bool iotrace_filter_io(const struct iotrace_trace *trace,
					      const struct iotrace_rec_io *io, u64 end_ns)
{
	const struct iotrace_config *config = trace->config;
	u64 start_ns = io->flags & IOTRACE_IO_NO_START ? trace->start_ns : io->start_ns;

	return (config->ops & BIT(io->op)) && io->bytes >= config->min_bytes &&
	       end_ns - start_ns >= config->min_latency &&
	       (io->error || !(config->flags & IOTRACE_F_ERRORS));
}

#endif
