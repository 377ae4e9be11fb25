/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes the names of cgroups into the stream, while they are certain
 * to exist. Each CPU remembers what it has named of late, so no state is shared.
 * Any context but NMI, with interrupts off.
 */
#ifndef IOTRACE_CORE_NAMES_H
#define IOTRACE_CORE_NAMES_H

#include <linux/cgroup.h>
#include <linux/hash.h>
#include <linux/sched.h>

#include "compat/task.h"
#include "core/trace.h"

/* Writes a copy of @rec, which is no event, or counts its loss. It turns interrupts off itself. */
void iotrace_names_write(struct iotrace_trace *trace, enum iotrace_rec_type type,
			 const struct iotrace_rec *rec, u32 size);

/* Writes the name, and then notes it in *@named. */
void __iotrace_names_cgroup(struct iotrace_trace *trace, struct cgroup *cgroup, u64 *named);

/* Outside a write. The caller keeps @cgroup alive. False if there was no room. */
static __always_inline bool iotrace_names_cgroup(struct iotrace_trace *trace, struct cgroup *cgroup)
{
	struct iotrace_cpu *cpu = this_cpu_ptr(trace->cpus);
	u64 id = cgroup_id(cgroup);
	u64 *named = &cpu->named_cgroups[hash_64(id, ilog2(ARRAY_SIZE(cpu->named_cgroups)))];

	if (unlikely(*named != id))
		__iotrace_names_cgroup(trace, cgroup, named);
	return *named == id;
}

/* Without task_lock(), a rename can tear the name. */
static inline void iotrace_names_task(char comm[IOTRACE_COMM_SIZE], const struct task_struct *task)
{
	iotrace_copy_comm(comm, task);
}

static inline void iotrace_names_current(char comm[IOTRACE_COMM_SIZE])
{
	iotrace_names_task(comm, current);
}

/* New to the trace, and never 0. It is a count above the CPU's number, so CPUs share nothing. */
static inline u64 iotrace_new_id(struct iotrace_trace *trace)
{
	return __this_cpu_inc_return(trace->cpus->ids) * nr_cpu_ids + smp_processor_id();
}

#endif
