// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <trace/events/sched.h>

#include "arch/arch.h"
#include "compat/task.h"
#include "core/describe.h"
#include "core/netlink.h"
#include "core/table.h"
#include "core/tasks.h"
#include "user/gap.h"
#include "user/hold.h"
#include "user/probe_file.h"
#include "user/source.h"
#include "user/watch.h"

#define HAS_PROBES (IOTRACE_HAS_ARCH && IS_ENABLED(CONFIG_UPROBES))

/* In a task, known until now as @tid, that exits or has just run exec. Takes no lock. */
static void user_leave(struct iotrace_trace *trace, pid_t tid, bool is_exec)
{
	unsigned long flags;

	local_irq_save(flags);
	if (iotrace_trace_is_running(trace) && iotrace_pid_set_has(trace, current->tgid))
		iotrace_gap_leave(trace, tid, is_exec);
	local_irq_restore(flags);
}

static void user_exec(void *trace, struct task_struct *task, pid_t old_tid,
		      struct linux_binprm *program)
{
	user_leave(trace, old_tid, true);
}

static void user_exit_task(void *trace, IOTRACE_PROCESS_EXIT)
{
	user_leave(trace, task->pid, false);
}

static const struct iotrace_hook_point exec_point = {
	.name = "sched_process_exec",
	.tracepoint = user_exec,
};

static const struct iotrace_hook_point exit_point = {
	.name = "sched_process_exit",
	.tracepoint = user_exit_task,
};

static u64 user_memory(const struct iotrace_config *config)
{
	return config->flags & IOTRACE_F_PROBES ?
		       IOTRACE_GAPS_SIZE + IOTRACE_MISSED_SIZE + sizeof(struct iotrace_holds) :
		       0;
}

static int user_init(struct iotrace_trace *trace, struct netlink_ext_ack *extack)
{
	static const struct iotrace_hook_point *const points[] = { &exec_point, &exit_point, NULL };
	int err = -EOPNOTSUPP;

	INIT_LIST_HEAD(&iotrace_user(trace)->probe_files);
	if (!(trace->config->flags & IOTRACE_F_PROBES))
		return 0;
	iotrace_user(trace)->gaps = iotrace_table_alloc(IOTRACE_GAPS_SIZE);
	iotrace_user(trace)->missed = iotrace_table_alloc(IOTRACE_MISSED_SIZE);
	iotrace_user(trace)->holds = iotrace_table_alloc(sizeof(struct iotrace_holds));
	if (iotrace_user(trace)->holds)
		iotrace_holds_init(iotrace_user(trace)->holds);
	if (!iotrace_user(trace)->gaps || !iotrace_user(trace)->missed ||
	    !iotrace_user(trace)->holds)
		return -ENOMEM;
	check_trace_callback_type_sched_process_exec(user_exec);
	check_trace_callback_type_sched_process_exit(user_exit_task);
	if (HAS_PROBES)
		err = iotrace_hooks_attach(&trace->hooks, trace, points);
	return iotrace_hooks_refuse(extack, err, "this kernel cannot probe user programs");
}

static int user_describe(struct sk_buff *skb, struct iotrace_trace *trace)
{
	u32 blocker = iotrace_probe_files_blocker(trace);
	struct iotrace_user *user = iotrace_user(trace);

	if (nla_put_u32(skb, IOTRACE_A_SITES, user->nr_sites) ||
	    (blocker && nla_put_u32(skb, IOTRACE_A_BLOCKER, blocker)))
		return -EMSGSIZE;
	return iotrace_describe_u64(skb, IOTRACE_A_FILES_CHANGED, user->files_changed);
}

static void user_stop(struct iotrace_trace *trace)
{
	if (iotrace_user(trace)->holds)
		iotrace_holds_stop(iotrace_user(trace)->holds);
	iotrace_probe_files_retire(trace);
}

/* The breakpoints may stay a while, but their handlers write with interrupts off. */
static void user_settle(struct iotrace_trace *trace)
{
	if (trace->config->flags & IOTRACE_F_PROBES)
		synchronize_rcu();
}

static void user_deinit(struct iotrace_trace *trace)
{
	vfree(iotrace_user(trace)->gaps);
	vfree(iotrace_user(trace)->missed);
	vfree(iotrace_user(trace)->holds);
}

static int user_probe_command(struct sk_buff *skb, struct genl_info *info)
{
	return iotrace_netlink_on_trace(skb, info, IOTRACE_OWNER_ONLY, iotrace_probe_files_add);
}

static int user_dismiss_command(struct sk_buff *skb, struct genl_info *info)
{
	return iotrace_netlink_on_trace(skb, info, IOTRACE_OWNER_ONLY, iotrace_probe_files_dismiss);
}

static int user_release_command(struct sk_buff *skb, struct genl_info *info)
{
	return iotrace_netlink_on_trace(skb, info, IOTRACE_OWNER_ONLY, iotrace_holds_release);
}

static const struct nla_policy site_policy[] = {
	[IOTRACE_SITE_A_COOKIE] = { .type = NLA_U32 },
	[IOTRACE_SITE_A_OFFSET] = { .type = NLA_U64 },
	[IOTRACE_SITE_A_SEMAPHORE] = { .type = NLA_U64 },
	[IOTRACE_SITE_A_FETCHES] = { .type = NLA_BINARY,
				     .len = IOTRACE_MAX_VALUES * sizeof(struct iotrace_fetch) },
	[IOTRACE_SITE_A_LUA] = NLA_POLICY_MAX(NLA_U32, IOTRACE_LUA_CATCH),
	[IOTRACE_SITE_A_LOADED_ONLY] = { .type = NLA_FLAG },
	[IOTRACE_SITE_A_STACKS] = { .type = NLA_FLAG },
	[IOTRACE_SITE_A_HOLD] = { .type = NLA_FLAG },
	[IOTRACE_SITE_A_DISTANCE] = { .type = NLA_U64 },
	[IOTRACE_SITE_A_LOADS] = { .type = NLA_FLAG },
};

static const struct nla_policy probe_policy[] = {
	[IOTRACE_A_ID] = { .type = NLA_U32 },
	[IOTRACE_A_FD] = { .type = NLA_U32 },
	[IOTRACE_A_SITE] = NLA_POLICY_NESTED(site_policy),
};

static const struct nla_policy dismiss_policy[] = {
	[IOTRACE_A_ID] = { .type = NLA_U32 },
	[IOTRACE_A_COOKIE] = { .type = NLA_U32 },
};

static const struct nla_policy release_policy[] = {
	[IOTRACE_A_ID] = { .type = NLA_U32 },
	[IOTRACE_A_RELEASED] = { .type = NLA_U64 },
};

static const struct genl_ops user_commands[] = {
	{ .cmd = IOTRACE_CMD_PROBE, .doit = user_probe_command, IOTRACE_POLICY(probe_policy) },
	{ .cmd = IOTRACE_CMD_RELEASE, .doit = user_release_command, IOTRACE_POLICY(release_policy) },
	{ .cmd = IOTRACE_CMD_DISMISS, .doit = user_dismiss_command, IOTRACE_POLICY(dismiss_policy) },
};

const struct iotrace_source iotrace_user_source = {
	.features = HAS_PROBES ? IOTRACE_FEATURE_PROBES | IOTRACE_FEATURE_SPANS |
					 IOTRACE_FEATURE_VALUES | IOTRACE_FEATURE_HOLD |
					 IOTRACE_FEATURE_LOADS | IOTRACE_FEATURE_DISMISS |
					 IOTRACE_FEATURE_HIGH_VECTORS :
				 0,
	.commands = user_commands,
	.nr_commands = ARRAY_SIZE(user_commands),
	.memory = user_memory,
	.init = user_init,
	.describe = user_describe,
	.stop = user_stop,
	.settle = user_settle,
	.deinit = user_deinit,
	.exit = iotrace_watch_flush,
};
