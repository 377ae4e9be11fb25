/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Lets a handler with much to do take interrupts between its steps. It keeps its CPU meanwhile, so
 * only the handlers of interrupts can come between. Any context but NMI.
 */
#ifndef IOTRACE_CORE_IRQ_H
#define IOTRACE_CORE_IRQ_H

#include "core/trace.h"

/* In place of local_irq_save(). */
static __always_inline unsigned long iotrace_irq_save(struct iotrace_trace *trace)
{
	unsigned long flags;

	preempt_disable_notrace();
	local_irq_save(flags);
	__this_cpu_write(trace->cpus->may_pause, !irqs_disabled_flags(flags) && in_task());
	return flags;
}

static __always_inline void iotrace_irq_restore(struct iotrace_trace *trace, unsigned long flags)
{
	__this_cpu_write(trace->cpus->may_pause, false);
	local_irq_restore(flags);
	preempt_enable_notrace();
}

/*
 * With interrupts off, outside a write to the ring. It does nothing unless a task has turned them
 * off with the function above. Of the CPU's own state, the caller may hold only what is for tasks.
 */
static inline void iotrace_irq_pause(struct iotrace_trace *trace)
{
	if (!__this_cpu_read(trace->cpus->may_pause))
		return;
	__this_cpu_write(trace->cpus->may_pause, false);
	local_irq_enable();
	/* A processor may pass an interrupt over if the very next instruction masks it again. */
	mb();
	local_irq_disable();
	__this_cpu_write(trace->cpus->may_pause, true);
}

#endif
