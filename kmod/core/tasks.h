/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that a trace keeps about tasks.
 *
 * The PID set has the processes that a PID filter keeps, as a bit for every possible PID. It
 * cannot fill up, and needs no hook on exit: a fork sets or clears the child's bit.
 *
 * The table has what a source remembers of a thread from one hook to another, for as long as the
 * thread is in the midst of something. Its size is fixed, so a handler takes no lock and allocates
 * nothing. A thread has at most one entry for each source.
 */
#ifndef IOTRACE_CORE_TASKS_H
#define IOTRACE_CORE_TASKS_H

#include <linux/sched.h>
#include <linux/threads.h>

#include "core/trace.h"

#define IOTRACE_TASK_WAYS      8 /* the keys fill a cache line */
#define IOTRACE_TASK_DATA_SIZE 56

struct iotrace_task {
	u64 data[IOTRACE_TASK_DATA_SIZE / sizeof(u64)];
	pid_t tid; /* tells the thread from an earlier one at its address, whose end was not seen */
};

struct iotrace_task_set {
	unsigned long keys[IOTRACE_TASK_WAYS]; /* 0 when free; whoever sets one holds its entry */
	struct iotrace_task tasks[IOTRACE_TASK_WAYS];
};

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

/*
 * Any context, with interrupts off. @source is a source's index, and that source sees to it that
 * only one CPU at a time uses its entry for @task. The data has IOTRACE_TASK_DATA_SIZE bytes.
 */

/* Returns the data, or NULL if @task has no entry. */
void *iotrace_task_find(struct iotrace_trace *trace, struct task_struct *task, unsigned int source);
/* Returns the data, for the caller to fill anew; or NULL if the table is full, which it counts. */
void *iotrace_task_claim(struct iotrace_trace *trace, struct task_struct *task,
			 unsigned int source);
/* Frees @task's entry, if it has one. */
void iotrace_task_release(struct iotrace_trace *trace, struct task_struct *task,
			  unsigned int source);

#endif
