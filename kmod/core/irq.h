/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Lets a handler with much to do take interrupts between its steps. It keeps its CPU meanwhile, so
 * only the handlers of interrupts can come between. Any context but NMI.
 */
#ifndef IOTRACE_CORE_IRQ_H
#define IOTRACE_CORE_IRQ_H

#include "arch/arch.h"
#include "core/trace.h"

/* In place of local_irq_save(). */
static __always_inline unsigned long iotrace_irq_save(struct iotrace_trace *trace)
{
	unsigned long flags;

	preempt_disable_notrace();
	local_irq_save(flags);
	if (likely(in_task()))
		__this_cpu_write(trace->cpus->may_pause, !irqs_disabled_flags(flags));
	return flags;
}

static __always_inline void iotrace_irq_restore(struct iotrace_trace *trace, unsigned long flags)
{
	if (likely(in_task()))
		__this_cpu_write(trace->cpus->may_pause, false);
	local_irq_restore(flags);
	preempt_enable_notrace();
}

/* With interrupts off. Whether this is a task's handler, which has turned them off as above. */
static inline bool iotrace_irq_may_pause(struct iotrace_trace *trace)
{
	return in_task() && __this_cpu_read(trace->cpus->may_pause);
}

/*
 * Where that is so, and outside a write to the ring. Of the CPU's own state, the caller may hold
 * only what no interrupt uses.
 */
static inline void iotrace_irq_let_in(void)
{
	local_irq_enable();
	iotrace_arch_take_interrupts();
	local_irq_disable();
}

static inline void iotrace_irq_pause(struct iotrace_trace *trace)
{
	if (iotrace_irq_may_pause(trace))
		iotrace_irq_let_in();
}

#endif
