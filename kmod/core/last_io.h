/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Ties whoever ends an I/O to the threads that it goes on to wake. Only in a trace of waits.
 * Any context but NMI, with interrupts off.
 */
#ifndef IOTRACE_CORE_LAST_IO_H
#define IOTRACE_CORE_LAST_IO_H

#include <linux/kernel_stat.h>

#include "core/owners.h"

/* Gives the CPU's entry for the current context, and a number that tells this run of that. */
static inline struct iotrace_last_io *iotrace_last_io(struct iotrace_trace *trace, u32 *run)
{
	struct iotrace_last_io *last = this_cpu_ptr(trace->cpus)->last_io;
	unsigned int cpu = smp_processor_id(), i;

	if (iotrace_in_task()) {
		*run = current->pid;
		return &last[0];
	}
	if (iotrace_in_hardirq()) {
		*run = kstat_cpu_irqs_sum(cpu);
		return &last[1];
	}
	*run = 0;
	for (i = 0; i < NR_SOFTIRQS; i++)
		*run += kstat_softirqs_cpu(i, cpu);
	return &last[2];
}

/* An IO record has just been written, with the time @time_ns. */
static inline void iotrace_last_io_set(struct iotrace_trace *trace, u64 time_ns)
{
	u32 run;
	struct iotrace_last_io *last = iotrace_last_io(trace, &run);

	*last = (struct iotrace_last_io){ time_ns, run };
}

/* The time of the last IO record that the current task or interrupt has written here; or 0. */
static inline u64 iotrace_last_io_get(struct iotrace_trace *trace)
{
	u32 run;
	const struct iotrace_last_io *last = iotrace_last_io(trace, &run);

	return last->run == run ? last->time_ns : 0;
}

#endif
