// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <trace/events/sched.h>

#include "core/names.h"
#include "core/table.h"
#include "core/tasks.h"

/* A key is a task's address with a source's index in its low bits. */
static_assert(__alignof__(struct task_struct) >= IOTRACE_MAX_SOURCES);

size_t iotrace_tasks_memory(const struct iotrace_config *config)
{
	return config->nr_pids ? BITS_TO_LONGS(PID_MAX_LIMIT) * sizeof(long) : 0;
}

static bool tasks_takes_children(const struct iotrace_trace *trace)
{
	return trace->tasks.pid_set && !(trace->config->flags & IOTRACE_F_NO_CHILDREN);
}

/* Processes are listed oldest first, so one pass, bounded by pid_max, finds every generation. */
static void tasks_add_descendants(struct iotrace_trace *trace)
{
	struct task_struct *task;

	rcu_read_lock();
	for_each_process(task)
		if (test_bit(rcu_dereference(task->real_parent)->tgid, trace->tasks.pid_set))
			set_bit(task->tgid, trace->tasks.pid_set);
	rcu_read_unlock();
}

/* In the parent, before the child runs. Takes no lock. */
static void tasks_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	struct iotrace_trace *trace = data;
	struct iotrace_rec_fork rec = { .pid = child->tgid, .parent = parent->tgid };
	/* Until then the parent's bit may be yet to come, and so may the child's. */
	bool known = smp_load_acquire(&trace->tasks.pid_set_known);

	if (!thread_group_leader(child))
		return;
	if (tasks_takes_children(trace) && test_bit(parent->tgid, trace->tasks.pid_set))
		set_bit(child->tgid, trace->tasks.pid_set);
	else if (trace->tasks.pid_set && known && test_bit(child->tgid, trace->tasks.pid_set))
		clear_bit(child->tgid, trace->tasks.pid_set); /* the number has a new owner */

	if (trace->config->flags & IOTRACE_F_FORKS)
		iotrace_names_write(trace, IOTRACE_REC_FORK, &rec.rec, sizeof(rec));
}

static const struct iotrace_hook_point fork_point = {
	.name = "sched_process_fork",
	.tracepoint = tasks_fork,
};

int iotrace_tasks_init(struct iotrace_trace *trace, struct netlink_ext_ack *extack)
{
	static const struct iotrace_hook_point *const points[] = { &fork_point, NULL };
	const struct iotrace_config *config = trace->config;
	unsigned int i;
	int err;

	if (config->nr_pids) {
		trace->tasks.pid_set = iotrace_table_alloc(iotrace_tasks_memory(config));
		if (!trace->tasks.pid_set)
			return -ENOMEM;
		for (i = 0; i < config->nr_pids; i++)
			set_bit(config->pids[i], trace->tasks.pid_set);
	} else if (!(config->flags & IOTRACE_F_FORKS)) {
		return 0;
	}

	check_trace_callback_type_sched_process_fork(tasks_fork);
	err = iotrace_hooks_refuse(extack, iotrace_hooks_attach(&trace->hooks, trace, points),
				   "following processes needs the sched_process_fork tracepoint");
	if (err)
		return err;
	if (tasks_takes_children(trace))
		tasks_add_descendants(trace);
	/* Pairs with tasks_fork(). */
	smp_store_release(&trace->tasks.pid_set_known, true);
	return 0;
}

void iotrace_tasks_deinit(struct iotrace_trace *trace)
{
	iotrace_task_table_deinit(&trace->tasks.table);
	vfree(trace->tasks.pid_set);
}

int iotrace_tasks_need_table(struct iotrace_trace *trace, struct netlink_ext_ack *extack)
{
	/* Each request in flight can have a thread that waits for it, within reason. */
	u32 threads = clamp_t(u32, 2 * trace->config->table_size, SZ_1K, SZ_128K);

	if (trace->tasks.table.sets)
		return 0;
	return iotrace_trace_charge(trace, iotrace_task_table_memory(threads), extack) ?:
		       iotrace_task_table_init(&trace->tasks.table, threads);
}
