/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The processes that a PID filter keeps, as a bit for every possible PID. That
 * cannot fill up, and needs no hook on exit: a fork sets or clears the child's bit.
 */
#ifndef IOTRACE_CORE_TASKS_H
#define IOTRACE_CORE_TASKS_H

#include <linux/threads.h>

#include "core/trace.h"

/* Process context. deinit follows the detaching of the hooks. */
size_t iotrace_tasks_memory(const struct iotrace_config *config);
int iotrace_tasks_init(struct iotrace_trace *trace, struct netlink_ext_ack *extack);
void iotrace_tasks_deinit(struct iotrace_trace *trace);

/* In the parent, before the child runs. Takes no lock. */
void iotrace_tasks_fork(struct iotrace_trace *trace, struct task_struct *parent,
			struct task_struct *child);

/* Any context. True for all if the trace has no PID filter. */
static inline bool iotrace_pid_set_has(const struct iotrace_trace *trace, u32 pid)
{
	return !trace->pid_set || (pid < PID_MAX_LIMIT && test_bit(pid, trace->pid_set));
}

#endif
