// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include <net/genetlink.h>

#include "core/netlink.h"
#include "wait/sleep.h"
#include "wait/sleepers.h"

/* Returns its state if that is one whose sleeps may be followed, and else 0. */
static unsigned int sleepers_state(struct task_struct *task)
{
	unsigned int state = iotrace_task_state(task);

	if (task->flags & PF_KTHREAD)
		return state & TASK_NOLOAD ? 0 : state & TASK_UNINTERRUPTIBLE;
	return state & TASK_NORMAL;
}

/*
 * The task can wake at any moment, and exit, which frees its stack. What is read of it is used
 * only if it was still asleep afterwards. Whatever it does later, its counts of switches tell.
 * Holds the task's alloc_lock, which keeps its descriptors.
 */
static void sleepers_adopt_one(struct iotrace_trace *trace, struct task_struct *task)
{
	struct iotrace_sleeper sleeper = { .voluntary = READ_ONCE(task->nvcsw),
					   .involuntary = READ_ONCE(task->nivcsw) };
	struct iotrace_wait *wait = iotrace_wait(trace);
	struct pt_regs saved, *regs = &saved;
	enum iotrace_call_kind kind;
	unsigned int state;
	bool is_new;
	int at;

	/* The counts are read first, and again last. */
	smp_rmb();
	state = sleepers_state(task);
	if (copy_from_kernel_nofault(regs, task_pt_regs(task), sizeof(*regs)))
		regs = NULL;
	kind = state & TASK_INTERRUPTIBLE ? iotrace_sleep_kind(trace, task, regs) :
					    IOTRACE_CALL_OTHER;
	/* Most threads on a futex are idle, and there may be thousands. */
	if (!state || kind == IOTRACE_CALL_IDLE || kind == IOTRACE_CALL_LOCK)
		return;
	iotrace_sleep_describe(trace, &sleeper.sleep, task, regs);
	sleeper.sleep.flags |= IOTRACE_SLEEP_OLDER | (task->in_iowait ? IOTRACE_SLEEP_IOWAIT : 0) |
			       (state & TASK_INTERRUPTIBLE ? IOTRACE_SLEEP_INTERRUPTIBLE : 0);
	sleeper.sleep.start_ns = trace->start_ns;
	sleeper.sleep.call_ns = trace->start_ns;
	/* As above. */
	smp_rmb();
	if (sleepers_state(task) != state || !iotrace_sleeper_is_current(&sleeper, task))
		return;
	at = iotrace_cache_lock(&wait->sleepers, task->pid, &is_new);
	if (at < 0) {
		iotrace_count(trace, sleeps_lost);
	} else if (is_new) {
		struct iotrace_sleeper *entry = iotrace_cache_slot(&wait->sleepers, at);

		sleeper.slot = entry->slot;
		*entry = sleeper;
		iotrace_cache_unlock(&wait->sleepers, at, true);
		WRITE_ONCE(*iotrace_asleep(trace, task), true);
	} else {
		/* A hook has seen this sleep begin. */
		iotrace_cache_unlock_unchanged(&wait->sleepers, at);
	}
}

/* pid_max bounds the walk. */
void iotrace_sleepers_adopt(struct iotrace_trace *trace)
{
	struct task_struct *process, *task;

	rcu_read_lock();
	for_each_process_thread(process, task) {
		if (!sleepers_state(task))
			continue;
		task_lock(task);
		local_irq_disable();
		sleepers_adopt_one(trace, task);
		local_irq_enable();
		task_unlock(task);
	}
	rcu_read_unlock();
}

/* Copies the sleep at @at, if it lasts, or did when the trace stopped, and its call is old enough. */
static bool sleepers_copy(struct iotrace_trace *trace, u32 at, u64 before_ns,
			  struct iotrace_sleeper *sleeper)
{
	struct iotrace_cache *sleepers = &iotrace_wait(trace)->sleepers;
	struct task_struct *task;
	bool is_asleep;
	pid_t tid;

	tid = iotrace_cache_copy(sleepers, at, sleeper, sizeof(*sleeper));
	if (!tid || sleeper->sleep.call_ns > before_ns)
		return false;
	rcu_read_lock();
	task = pid_task(find_pid_ns(tid, &init_pid_ns), PIDTYPE_PID);
	is_asleep = task && iotrace_sleeper_is_current(sleeper, task) &&
		    (iotrace_task_state(task) & TASK_NORMAL);
	rcu_read_unlock();
	sleeper->sleep.flags |= is_asleep ? 0 : IOTRACE_SLEEP_OVER;
	return is_asleep || trace->stop_ns;
}

static bool sleepers_next(struct iotrace_trace *trace, u64 age_ns, u32 *at, void *rec)
{
	struct iotrace_rec_sleep *sleep = rec;
	struct iotrace_sleeper *sleeper = container_of(sleep, struct iotrace_sleeper, sleep);
	u64 now = trace->stop_ns ?: ktime_get_ns();

	iotrace_cache_for_each_needed(&iotrace_wait(trace)->sleepers, *at) {
		if (!sleepers_copy(trace, *at, now - min(now, age_ns), sleeper))
			continue;
		sleep->rec = (struct iotrace_rec){ IOTRACE_REC_SLEEP, sizeof(*sleep), U32_MAX,
						   max(now, sleep->start_ns) };
		sleep->place = 0;
		return true;
	}
	return false;
}

int iotrace_sleepers_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct iotrace_sleeper sleeper;

	return iotrace_netlink_dump_records(skb, cb, IOTRACE_CMD_SLEEPERS, &sleeper.sleep.rec,
					    sleepers_next);
}
