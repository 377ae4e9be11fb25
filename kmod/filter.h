/* SPDX-License-Identifier: GPL-2.0 */
/* Which disks, owners and I/Os a trace keeps. Any context; no lock. */
#ifndef IOTRACE_FILTER_H
#define IOTRACE_FILTER_H

#include <linux/hash.h>

#include "trace.h"

enum iotrace_verdict {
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

/* Whether the task and cgroup filters keep a probe's hit by the current task. */
bool iotrace_filter_current(const struct iotrace_trace *trace, struct cgroup *cgroup);

/* An owner or a @cgroup that is not known matches no filter on it. */
enum iotrace_verdict iotrace_filter_owner(const struct iotrace_trace *trace,
					  const struct iotrace_rec_io *io, struct cgroup *cgroup);

bool iotrace_filter_io(const struct iotrace_trace *trace, const struct iotrace_rec_io *io,
		       u64 end_ns);

#endif
