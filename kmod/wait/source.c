// SPDX-License-Identifier: GPL-2.0
#include <linux/nospec.h>
#include <linux/sched/task_stack.h>
#include <net/genetlink.h>
#include <trace/events/sched.h>

#include <asm/syscall.h>

#include "arch/arch.h"
#include "core/netlink.h"
#include "core/table.h"
#include "core/tasks.h"
#include "wait/freeze.h"
#include "wait/sleep.h"
#include "wait/sleepers.h"
#include "wait/waker.h"

/* @task is current, and not a kernel thread. */
static __always_inline bool wait_is_idle(struct iotrace_trace *trace, struct task_struct *task)
{
	const struct iotrace_wait_memos *memos = iotrace_wait(trace)->memos;
	struct pt_regs *regs = task_pt_regs(task);
	unsigned int number = syscall_get_nr(task, regs), count = ARRAY_SIZE(memos->is_idle_call);

	return number < count && memos->is_idle_call[array_index_nospec(number, count)] &&
	       iotrace_arch_has_native_call(task, regs);
}

/* All that most threads pay. */
static __always_inline bool wait_may_follow(struct iotrace_trace *trace, struct task_struct *task,
					    unsigned int state)
{
	u64 digest;

	if (state & TASK_UNINTERRUPTIBLE)
		return !(state & TASK_NOLOAD) || !(task->flags & PF_KTHREAD);
	if (!(state & TASK_INTERRUPTIBLE) || !iotrace_pid_set_has(trace, task->tgid))
		return false;
	digest = iotrace_task_digest(task->comm, iotrace_task_cgroup(task));
	return READ_ONCE(*iotrace_unwatched(trace, digest)) != digest &&
	       !(task->flags & PF_KTHREAD) && !wait_is_idle(trace, task);
}

static noinline void wait_switch_asleep(struct iotrace_trace *trace, unsigned int state,
					struct task_struct *next)
{
	iotrace_sleep_begin(trace, state);
	if (iotrace_is_asleep(trace, next))
		iotrace_sleep_end(trace, next);
}

/* In @prev, under the lock of its run queue. If preempted it is not asleep, whatever its state. */
static void wait_switch(void *trace, IOTRACE_SCHED_SWITCH)
{
	unsigned int state = IOTRACE_PREV_STATE;

	if (unlikely(!preempt && wait_may_follow(trace, prev, state)))
		wait_switch_asleep(trace, state, next);
	else if (unlikely(iotrace_is_asleep(trace, next)))
		iotrace_sleep_end(trace, next);
}

/* In the waker, which may be an interrupt; as a rule under @task's pi_lock. */
static void wait_waking(void *trace, struct task_struct *task)
{
	if (unlikely(iotrace_is_asleep(trace, task)))
		iotrace_sleep_wake(trace, task);
}

static const struct iotrace_hook_point *const wait_points[] = {
	IOTRACE_POINT(.name = "sched_waking", .tracepoint = wait_waking),
	IOTRACE_POINT(.name = "sched_switch", .tracepoint = wait_switch),
	NULL,
};

static u32 sleepers_count(const struct iotrace_config *config)
{
	return iotrace_config_scale(config, 2, SZ_1K, SZ_128K);
}

static u64 wait_memory(const struct iotrace_config *config)
{
	if (!(config->flags & IOTRACE_F_WAITS))
		return 0;
	return sizeof(struct iotrace_wait_memos) + iotrace_waker_memory(config) +
	       iotrace_cache_memory(sleepers_count(config), sizeof(struct iotrace_sleeper));
}

static int wait_init(struct iotrace_trace *trace, struct netlink_ext_ack *extack)
{
	struct iotrace_wait *wait = iotrace_wait(trace);
	int number, err;

	if (!(trace->config->flags & IOTRACE_F_WAITS))
		return 0;
	if (!iotrace_arch_has_fp_cpu())
		return refuse(extack, NULL, -EOPNOTSUPP,
			      "on this kernel, a thread's calls cannot be told apart");
	wait->memos = iotrace_table_alloc(sizeof(*wait->memos));
	if (!wait->memos || iotrace_cache_init(&wait->sleepers, sleepers_count(trace->config),
					       sizeof(struct iotrace_sleeper)))
		return -ENOMEM;
	for (number = 0; number < ARRAY_SIZE(wait->memos->is_idle_call); number++)
		wait->memos->is_idle_call[number] = iotrace_call_kind(number) == IOTRACE_CALL_IDLE;
	check_trace_callback_type_sched_switch(wait_switch);
	check_trace_callback_type_sched_waking(wait_waking);
	err = iotrace_waker_init(trace) ?: iotrace_freeze_init(trace);
	err = err ?: iotrace_hooks_attach(&trace->hooks, trace, wait_points);
	return iotrace_hooks_refuse(extack, err, "this kernel lacks a tracepoint for sleeps");
}

static void wait_start(struct iotrace_trace *trace)
{
	if (trace->config->flags & IOTRACE_F_WAITS)
		iotrace_sleepers_adopt(trace);
}

static void wait_deinit(struct iotrace_trace *trace)
{
	struct iotrace_wait *wait = iotrace_wait(trace);

	iotrace_freeze_deinit(trace);
	iotrace_cache_deinit(&wait->sleepers);
	iotrace_cache_deinit(&wait->works);
	vfree(wait->memos);
}

static const struct nla_policy sleepers_policy[] = {
	[IOTRACE_A_ID] = { .type = NLA_U32 },
	[IOTRACE_A_MIN_LATENCY] = { .type = NLA_U64 },
};

static const struct genl_ops wait_commands[] = {
	{
		.cmd = IOTRACE_CMD_SLEEPERS,
		.start = iotrace_netlink_check_dump,
		.dumpit = iotrace_sleepers_dump,
		IOTRACE_POLICY(sleepers_policy),
	},
};

const struct iotrace_source iotrace_wait_source = {
	.features = IOTRACE_HAS_ARCH && IS_ENABLED(CONFIG_TRACEPOINTS) ? IOTRACE_FEATURE_WAITS : 0,
	.commands = wait_commands,
	.nr_commands = ARRAY_SIZE(wait_commands),
	.memory = wait_memory,
	.init = wait_init,
	.start = wait_start,
	.deinit = wait_deinit,
};
