// SPDX-License-Identifier: GPL-2.0
#include <linux/netlink.h>
#include <linux/sched/signal.h>

#include "block/hook_points.h"
#include "core/names.h"
#include "core/table.h"
#include "core/tasks.h"

size_t iotrace_tasks_memory(const struct iotrace_config *config)
{
	return config->nr_pids ? BITS_TO_LONGS(PID_MAX_LIMIT) * sizeof(long) : 0;
}

static bool tasks_takes_children(const struct iotrace_trace *trace)
{
	return trace->pid_set && !(trace->config->flags & IOTRACE_F_NO_CHILDREN);
}

/* Processes are listed oldest first, so one pass, bounded by pid_max, finds every generation. */
static void tasks_add_descendants(struct iotrace_trace *trace)
{
	struct task_struct *task;

	rcu_read_lock();
	for_each_process(task)
		if (test_bit(rcu_dereference(task->real_parent)->tgid, trace->pid_set))
			set_bit(task->tgid, trace->pid_set);
	rcu_read_unlock();
}

int iotrace_tasks_init(struct iotrace_trace *trace, struct netlink_ext_ack *extack)
{
	static const struct iotrace_hook_point *const points[] = { &iotrace_tp_process_fork, NULL };
	const struct iotrace_config *config = trace->config;
	unsigned int i;
	int err;

	if (config->nr_pids) {
		trace->pid_set = iotrace_table_alloc(iotrace_tasks_memory(config));
		if (!trace->pid_set)
			return -ENOMEM;
		for (i = 0; i < config->nr_pids; i++)
			set_bit(config->pids[i], trace->pid_set);
	} else if (!(config->flags & IOTRACE_F_FORKS)) {
		return 0;
	}

	err = iotrace_hooks_attach(&trace->hooks, trace, points);
	if (err == -ENOMEM)
		return err;
	if (err) {
		NL_SET_ERR_MSG(extack,
			       "following processes needs the sched_process_fork tracepoint");
		return -EOPNOTSUPP;
	}
	if (tasks_takes_children(trace))
		tasks_add_descendants(trace);
	/* Pairs with iotrace_tasks_fork(). */
	smp_store_release(&trace->pid_set_known, true);
	return 0;
}

void iotrace_tasks_deinit(struct iotrace_trace *trace)
{
	vfree(trace->pid_set);
}

void iotrace_tasks_fork(struct iotrace_trace *trace, struct task_struct *parent,
			struct task_struct *child)
{
	struct iotrace_rec_fork rec = { .pid = child->tgid, .parent = parent->tgid };
	/* Until then the parent's bit may be yet to come, and so may the child's. */
	bool known = smp_load_acquire(&trace->pid_set_known);

	if (!thread_group_leader(child))
		return;
	if (tasks_takes_children(trace) && test_bit(parent->tgid, trace->pid_set))
		set_bit(child->tgid, trace->pid_set);
	else if (trace->pid_set && known && test_bit(child->tgid, trace->pid_set))
		clear_bit(child->tgid, trace->pid_set); /* the number has a new owner */

	if (trace->config->flags & IOTRACE_F_FORKS)
		iotrace_names_write(trace, IOTRACE_REC_FORK, &rec.rec, sizeof(rec));
}
