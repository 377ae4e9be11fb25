// SPDX-License-Identifier: GPL-2.0
/*
 * Many file systems leave the end of an I/O to a worker, so the waker of a thread that waited for
 * it is that worker. What queued each work item is therefore kept, first under the item and then
 * under the worker that runs it.
 */
#include <trace/events/workqueue.h>

#include "compat/sched.h"
#include "core/last_io.h"
#include "core/names.h"
#include "wait/waker.h"

/* The key is the address of the item, or else the ID of the worker. */
struct work_entry {
	struct iotrace_slot slot;
	struct iotrace_cue queued;
	u64 start_ns;
};

static u32 works_count(const struct iotrace_config *config)
{
	return iotrace_config_scale(config, 1, SZ_1K, SZ_64K);
}

size_t iotrace_waker_memory(const struct iotrace_config *config)
{
	return iotrace_cache_memory(works_count(config), sizeof(struct work_entry));
}

void iotrace_actor_describe(struct iotrace_trace *trace, struct iotrace_actor *actor,
			    struct task_struct *task)
{
	struct cgroup *cgroup = iotrace_task_cgroup(task);

	iotrace_names_cgroup(trace, cgroup);
	actor->cgroup = cgroup_id(cgroup);
	actor->pid = task->tgid;
	actor->tid = task->pid;
	/* A thread that has been reaped can still wake and switch, and its leader may be freed. */
	iotrace_names_task(actor->process, pid_alive(task) ? READ_ONCE(task->group_leader) : task);
}

/* Gives the current task's work item, if it is a worker and that was seen. */
static bool waker_find_work(struct iotrace_trace *trace, struct work_entry *work)
{
	return iotrace_in_task() && (current->flags & PF_WQ_WORKER) &&
	       iotrace_cache_read(&iotrace_wait(trace)->works, current->pid, work, sizeof(*work)) >=
		       0;
}

/*
 * An I/O that ended before @since_ns is not why this task or interrupt acts. Nor is a program's.
 * This can run while timekeeping is suspended, which only the fast clock allows.
 */
static struct iotrace_cue waker_cue(struct iotrace_trace *trace, u64 since_ns)
{
	bool in_task = iotrace_in_task();
	u64 io_ns = !in_task || (current->flags & PF_KTHREAD) ? iotrace_last_io_get(trace) : 0;

	return (struct iotrace_cue){
		.time_ns = max(ktime_get_mono_fast_ns(), io_ns),
		.io_ns = io_ns >= since_ns ? io_ns : 0,
		.cpu = smp_processor_id(),
		.tid = in_task ? current->pid : 0,
	};
}

void iotrace_waker_describe(struct iotrace_trace *trace, struct iotrace_rec_sleep *sleep)
{
	struct work_entry work;
	bool is_worker = waker_find_work(trace, &work);

	if (is_worker)
		sleep->queued = work.queued;
	sleep->woken = waker_cue(trace, is_worker ? work.start_ns : 0);
	if (!sleep->woken.tid)
		return;
	iotrace_actor_describe(trace, &sleep->waker, current);
	sleep->flags |= current->flags & PF_KTHREAD ? IOTRACE_SLEEP_KERNEL_WAKER : 0;
	sleep->flags |= current->flags & PF_EXITING ? IOTRACE_SLEEP_EXITING_WAKER : 0;
}

/* Any context but NMI, and perhaps under the lock of a pool of workers. */
static void waker_queue_work(void *data, IOTRACE_WORK_CPU cpu, struct pool_workqueue *queue,
			     struct work_struct *item)
{
	struct iotrace_trace *trace = data;
	struct work_entry own, work = {};
	unsigned long flags;
	bool is_worker;

	if (!iotrace_trace_is_running(trace))
		return;
	local_irq_save(flags);
	is_worker = waker_find_work(trace, &own);
	work.queued = waker_cue(trace, is_worker ? own.start_ns : 0);
	if (is_worker && !work.queued.io_ns && own.queued.time_ns)
		work.queued = own.queued;
	iotrace_cache_write(&iotrace_wait(trace)->works, (unsigned long)item, &work, sizeof(work),
			    true);
	local_irq_restore(flags);
}

/* In the worker, which holds no lock. */
static void waker_start_work(void *data, struct work_struct *item)
{
	struct iotrace_trace *trace = data;
	struct iotrace_cache *works = &iotrace_wait(trace)->works;
	struct work_entry work;
	unsigned long flags;
	int at;

	if (!iotrace_trace_is_running(trace) || !iotrace_in_task() || !current->pid)
		return;
	local_irq_save(flags);
	at = iotrace_cache_read(works, (unsigned long)item, &work, sizeof(work));
	if (at >= 0)
		iotrace_cache_drop(works, at, (unsigned long)item);
	else
		work.queued = (struct iotrace_cue){};
	work.start_ns = iotrace_now();
	iotrace_cache_write(works, current->pid, &work, sizeof(work), true);
	local_irq_restore(flags);
}

int iotrace_waker_init(struct iotrace_trace *trace)
{
	static const struct iotrace_hook_point queue_point = {
		.name = "workqueue_queue_work",
		.tracepoint = waker_queue_work,
	};
	static const struct iotrace_hook_point start_point = {
		.name = "workqueue_execute_start",
		.tracepoint = waker_start_work,
	};
	static const struct iotrace_hook_point *const points[] = { &queue_point, &start_point,
								   NULL };

	check_trace_callback_type_workqueue_queue_work(waker_queue_work);
	check_trace_callback_type_workqueue_execute_start(waker_start_work);
	return iotrace_cache_init(&iotrace_wait(trace)->works, works_count(trace->config), sizeof(struct work_entry)) ?:
		       iotrace_hooks_attach(&trace->hooks, trace, points);
}
