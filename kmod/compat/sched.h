/* SPDX-License-Identifier: GPL-2.0 */
/* The scheduler and workqueues. */
#ifndef IOTRACE_COMPAT_SCHED_H
#define IOTRACE_COMPAT_SCHED_H

#include <linux/sched.h>
#include <linux/sched/clock.h>

#include "compat/kernel.h"

static __always_inline unsigned int iotrace_task_state(const struct task_struct *task)
{
#if HAVE_TASK_STATE
	return READ_ONCE(task->__state);
#else
	return READ_ONCE(task->state);
#endif
}

/* How many reads and writes it has finished. */
static inline u64 iotrace_task_transfers(const struct task_struct *task)
{
#ifdef CONFIG_TASK_XACCT
	return READ_ONCE(task->ioac.syscr) + READ_ONCE(task->ioac.syscw);
#else
	return 0;
#endif
}

/* Whether the current task goes before others, or has had a quarter of a CPU of late. */
static inline bool iotrace_current_is_busy(void)
{
#ifdef CONFIG_SMP
	return current->prio < MAX_RT_PRIO || current->se.avg.util_avg >= SCHED_CAPACITY_SCALE / 4;
#else
	return true;
#endif
}

/* For how long the current task has had the CPU; or 0. */
static inline u64 iotrace_current_stint(void)
{
#ifdef CONFIG_SCHED_INFO
	u64 arrival = current->sched_info.last_arrival;

	return arrival ? max_t(s64, local_clock() - arrival, 0) : 0;
#else
	return 0;
#endif
}

/* Whether @task is inside a function that has a return probe. Only it can then unwind its stack. */
static inline bool iotrace_task_has_rethooks(const struct task_struct *task)
{
#ifdef CONFIG_RETHOOK
	return READ_ONCE(task->rethooks.first);
#else
	return false;
#endif
}

/* The parameters of the tracepoints. */
#if HAVE_SWITCH_STATE
#define IOTRACE_SCHED_SWITCH \
	bool preempt, struct task_struct *prev, struct task_struct *next, unsigned int prev_state
#define IOTRACE_PREV_STATE prev_state
#else
#define IOTRACE_SCHED_SWITCH bool preempt, struct task_struct *prev, struct task_struct *next
#define IOTRACE_PREV_STATE   iotrace_task_state(prev)
#endif

#if HAVE_WORK_CPU_SIGNED
#define IOTRACE_WORK_CPU int
#else
#define IOTRACE_WORK_CPU unsigned int
#endif

#endif
