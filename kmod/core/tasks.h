/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that a trace keeps about tasks.
 *
 * The PID set has the processes that a PID filter keeps, as a bit for every possible PID. It
 * cannot fill up, and needs no hook on exit: a fork sets or clears the child's bit.
 *
 * task_table.h describes the table.
 */
#ifndef IOTRACE_CORE_TASKS_H
#define IOTRACE_CORE_TASKS_H

#include <linux/sched.h>
#include <linux/threads.h>

#include "core/trace.h"

/* Process context, while the trace is set up. deinit follows the detaching of the hooks. */
size_t iotrace_tasks_memory(const struct iotrace_config *config);
int iotrace_tasks_init(struct iotrace_trace *trace, struct netlink_ext_ack *extack);
void iotrace_tasks_deinit(struct iotrace_trace *trace);

/* For a source's init, before it attaches a hook that uses the table. Few traces need one. */
int iotrace_tasks_need_table(struct iotrace_trace *trace, struct netlink_ext_ack *extack);

/* Any context. True for all if the trace has no PID filter. */
static inline bool iotrace_pid_set_has(const struct iotrace_trace *trace, u32 pid)
{
	const unsigned long *pid_set = trace->tasks.pid_set;

	return !pid_set || (pid < PID_MAX_LIMIT && test_bit(pid, pid_set));
}

/* These are task_table.h's, for the trace's table. A claim that finds it full is counted. */

static inline void *iotrace_task_find(struct iotrace_trace *trace, struct task_struct *task,
				      unsigned int source)
{
	return iotrace_task_table_find(&trace->tasks.table, task, source);
}

static inline void *iotrace_task_claim(struct iotrace_trace *trace, struct task_struct *task,
				       unsigned int source)
{
	void *data = iotrace_task_table_claim(&trace->tasks.table, task, source);

	if (unlikely(!data))
		iotrace_count(trace, context_lost);
	return data;
}

static inline void iotrace_task_release(struct iotrace_trace *trace, struct task_struct *task,
					unsigned int source)
{
	iotrace_task_table_release(&trace->tasks.table, task, source);
}

#endif
