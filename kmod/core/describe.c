// SPDX-License-Identifier: GPL-2.0
#include <net/netlink.h>

#include "arch/arch.h"
#include "core/describe.h"
#include "core/outcome.h"
#include "core/source.h"

#define NO_CPU U32_MAX

int iotrace_describe_u64(struct sk_buff *skb, int type, u64 value)
{
	/* One padding type serves the message and its nests. */
	BUILD_BUG_ON((int)IOTRACE_A_PAD != IOTRACE_HOOK_A_PAD);
	BUILD_BUG_ON((int)IOTRACE_A_PAD != IOTRACE_LOSS_A_PAD);
	return nla_put_u64_64bit(skb, type, value, IOTRACE_A_PAD);
}

int iotrace_describe_module(struct sk_buff *skb, void *unused)
{
	u64 features = iotrace_sources_features() | IOTRACE_FEATURE_MARK |
		       IOTRACE_FEATURE_OUTCOMES | IOTRACE_FEATURE_DEEP_STACKS |
		       (IOTRACE_HAS_ARCH ?
				IOTRACE_FEATURE_STACKS | IOTRACE_FEATURE_LUA |
					IOTRACE_FEATURE_STACK_TAIL | IOTRACE_FEATURE_PYTHON :
				0) |
		       (IS_ENABLED(CONFIG_TRACEPOINTS) ? IOTRACE_FEATURE_TRACEPOINT : 0) |
		       (IS_ENABLED(CONFIG_KPROBES) ? IOTRACE_FEATURE_KPROBE : 0) |
		       (IS_ENABLED(CONFIG_CGROUPS) ? IOTRACE_FEATURE_CGROUP : 0);

	if (nla_put_string(skb, IOTRACE_A_VERSION, IOTRACE_VERSION) ||
	    iotrace_describe_u64(skb, IOTRACE_A_FEATURES, features) ||
	    nla_put_u32(skb, IOTRACE_A_MAX_TRACES, IOTRACE_MAX_TRACES) ||
	    iotrace_describe_u64(skb, IOTRACE_A_MAX_MEMORY, iotrace_memory_ceiling()) ||
	    iotrace_describe_u64(skb, IOTRACE_A_MEMORY, iotrace_memory_used()))
		return -EMSGSIZE;
	return iotrace_outcome_describe(skb);
}

static int describe_loss(struct sk_buff *skb, u32 cpu, enum iotrace_loss cause, u64 count)
{
	struct nlattr *nest = nla_nest_start(skb, IOTRACE_A_LOSS);

	if (!nest || (cpu != NO_CPU && nla_put_u32(skb, IOTRACE_LOSS_A_CPU, cpu)) ||
	    nla_put_u32(skb, IOTRACE_LOSS_A_CAUSE, cause) ||
	    iotrace_describe_u64(skb, IOTRACE_LOSS_A_COUNT, count)) {
		nla_nest_cancel(skb, nest);
		return -EMSGSIZE;
	}
	nla_nest_end(skb, nest);
	return 0;
}

static int describe_hook(struct sk_buff *skb, const struct iotrace_hook *hook)
{
	u32 kind = hook->point->tracepoint ? IOTRACE_ENGINE_TRACEPOINT : IOTRACE_ENGINE_KPROBE;
	struct nlattr *nest = nla_nest_start(skb, IOTRACE_A_HOOK);

	if (!nest || nla_put_string(skb, IOTRACE_HOOK_A_NAME, hook->point->name) ||
	    nla_put_u32(skb, IOTRACE_HOOK_A_KIND, kind) ||
	    iotrace_describe_u64(skb, IOTRACE_HOOK_A_SKIPPED, iotrace_hook_skipped(hook)))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int describe_counts(struct sk_buff *skb, struct iotrace_trace *trace)
{
	struct iotrace_counts sum = { .lost[IOTRACE_LOSS_UNSEEN] = trace->unseen };
	unsigned int cpu, cause;

	for_each_possible_cpu(cpu) {
		const struct iotrace_counts *counts = &per_cpu_ptr(trace->cpus, cpu)->counts;

		sum.delivered += READ_ONCE(counts->delivered);
		sum.filtered += READ_ONCE(counts->filtered);
		sum.hidden += READ_ONCE(counts->hidden);
		sum.context_lost += READ_ONCE(counts->context_lost);
		sum.owners_lost += READ_ONCE(counts->owners_lost);
		sum.sleeps_lost += READ_ONCE(counts->sleeps_lost);
		for (cause = 0; cause < __IOTRACE_LOSS_COUNT; cause++)
			sum.lost[cause] += READ_ONCE(counts->lost[cause]);
	}
	for (cause = 0; cause < __IOTRACE_LOSS_COUNT; cause++)
		if (describe_loss(skb, NO_CPU, cause, sum.lost[cause]))
			return -EMSGSIZE;
	if (iotrace_describe_u64(skb, IOTRACE_A_DELIVERED, sum.delivered) ||
	    iotrace_describe_u64(skb, IOTRACE_A_FILTERED, sum.filtered) ||
	    iotrace_describe_u64(skb, IOTRACE_A_HIDDEN, sum.hidden) ||
	    iotrace_describe_u64(skb, IOTRACE_A_CONTEXT_LOST, sum.context_lost) ||
	    iotrace_describe_u64(skb, IOTRACE_A_SLEEPS_LOST, sum.sleeps_lost) ||
	    iotrace_describe_u64(skb, IOTRACE_A_DIRTIERS_LOST, sum.owners_lost))
		return -EMSGSIZE;
	return 0;
}

static int describe_disk(struct sk_buff *skb, dev_t dev, u8 partition)
{
	if (partition)
		return iotrace_describe_u64(skb, IOTRACE_A_PARTITION,
					    IOTRACE_PARTITION(dev, partition));
	return nla_put_u32(skb, IOTRACE_A_DISK, dev);
}

int iotrace_describe_trace(struct sk_buff *skb, void *data)
{
	struct iotrace_trace *trace = data;
	const struct iotrace_config *config = trace->config;
	unsigned int i;

	if (nla_put_u32(skb, IOTRACE_A_ID, trace->id) ||
	    nla_put_u32(skb, IOTRACE_A_STATE, trace->state) ||
	    nla_put_u32(skb, IOTRACE_A_FLAGS, config->flags) ||
	    nla_put_u32(skb, IOTRACE_A_OWNER, config->owner) ||
	    nla_put_string(skb, IOTRACE_A_LABEL, config->label) ||
	    nla_put_string(skb, IOTRACE_A_SOURCES, config->sources) ||
	    nla_put_u32(skb, IOTRACE_A_BUFFER_SIZE, trace->buffers->size) ||
	    iotrace_describe_u64(skb, IOTRACE_A_MEMORY, READ_ONCE(trace->memory)) ||
	    nla_put_u32(skb, IOTRACE_A_DOOMED, trace->doomed) ||
	    iotrace_describe_u64(skb, IOTRACE_A_START_TIME, trace->start_ns) ||
	    iotrace_describe_u64(skb, IOTRACE_A_STOP_TIME, trace->stop_ns))
		return -EMSGSIZE;
	for (i = 0; i < config->nr_disks; i++)
		if (describe_disk(skb, config->disks[i], config->partitions[i]))
			return -EMSGSIZE;
	for (i = 0; i < trace->hooks.count; i++)
		if (describe_hook(skb, &trace->hooks.hooks[i]))
			return -EMSGSIZE;
	return describe_counts(skb, trace) ?: iotrace_sources_describe(skb, trace);
}

static u64 describe_lost(struct iotrace_trace *trace, unsigned int cpu, unsigned int cause)
{
	return READ_ONCE(per_cpu_ptr(trace->cpus, cpu)->counts.lost[cause]);
}

size_t iotrace_describe_sync_size(struct iotrace_trace *trace)
{
	size_t two_u32_and_u64 =
		2 * nla_total_size(sizeof(u32)) + nla_total_size_64bit(sizeof(u64));
	unsigned int cpu, cause, losses = 1;

	for_each_possible_cpu(cpu)
		for (cause = 0; cause < __IOTRACE_LOSS_COUNT; cause++)
			losses += !!describe_lost(trace, cpu, cause);
	return two_u32_and_u64 + nla_total_size(two_u32_and_u64) * losses;
}

int iotrace_describe_sync(struct sk_buff *skb, void *data)
{
	struct iotrace_trace *trace = data;
	/* Before the count of buffers: a CPU has its buffer before it can write. */
	u64 watermark = iotrace_buffers_watermark(trace->buffers);
	unsigned int cpu, cause;

	/* Removing the hooks takes time, which is no part of the trace. */
	if (trace->stopping && trace->state != IOTRACE_STATE_STOPPED)
		watermark = min(watermark, trace->stop_ns);
	if (nla_put_u32(skb, IOTRACE_A_STATE, trace->state) ||
	    iotrace_describe_u64(skb, IOTRACE_A_HORIZON, watermark) ||
	    nla_put_u32(skb, IOTRACE_A_BUFFERS, atomic_read(&trace->buffers->count)) ||
	    (trace->unseen && describe_loss(skb, NO_CPU, IOTRACE_LOSS_UNSEEN, trace->unseen)))
		return -EMSGSIZE;
	for_each_possible_cpu(cpu) {
		for (cause = 0; cause < __IOTRACE_LOSS_COUNT; cause++) {
			u64 count = describe_lost(trace, cpu, cause);

			/* These are totals, so a later reply makes up for those that do not fit. */
			if (count && describe_loss(skb, cpu, cause, count))
				return 0;
		}
	}
	return 0;
}
