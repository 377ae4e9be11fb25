// SPDX-License-Identifier: GPL-2.0
#include "block/engine.h"
#include "block/inflight_list.h"
#include "block/source.h"
#include "block/tally.h"
#include "compat/kernel.h"
#include "core/describe.h"
#include "core/netlink.h"
#include "core/table.h"

static u64 block_memory(const struct iotrace_config *config)
{
	return sizeof(struct iotrace_block_cpu) * num_possible_cpus() +
	       sizeof(struct iotrace_audit) + iotrace_inflight_memory(config->table_size) +
	       iotrace_tally_memory(config) +
	       (iotrace_config_has_origins(config) ? iotrace_origin_memory(config) : 0);
}

static int block_init(struct iotrace_trace *trace, struct netlink_ext_ack *extack)
{
	struct iotrace_block *block = iotrace_block(trace);

	block->cpus = alloc_percpu(struct iotrace_block_cpu);
	block->audit = iotrace_table_alloc(sizeof(*block->audit));
	if (!block->cpus || !block->audit || iotrace_tally_init(trace) ||
	    (iotrace_config_has_origins(trace->config) && iotrace_origin_init(trace)))
		return -ENOMEM;
	return iotrace_inflight_init(&block->inflight, trace->config->table_size) ?:
		       iotrace_engine_attach(trace, extack);
}

static int block_describe(struct sk_buff *skb, struct iotrace_trace *trace)
{
	struct iotrace_block *block = iotrace_block(trace);
	bool running = trace->state == IOTRACE_STATE_RUNNING;

	if (nla_put_u32(skb, IOTRACE_A_ENGINE, block->engine.kind) ||
	    nla_put_u32(skb, IOTRACE_A_TABLE_SIZE, iotrace_inflight_capacity(&block->inflight)))
		return -EMSGSIZE;
	return iotrace_describe_u64(skb, IOTRACE_A_IN_FLIGHT,
				    running ? iotrace_inflight_list_count(trace) :
					      block->in_flight);
}

static void block_settle(struct iotrace_trace *trace)
{
	if (trace->state == IOTRACE_STATE_RUNNING)
		iotrace_block(trace)->in_flight = iotrace_inflight_list_settle(trace);
}

static void block_deinit(struct iotrace_trace *trace)
{
	struct iotrace_block *block = iotrace_block(trace);

	iotrace_inflight_deinit(&block->inflight);
	iotrace_origin_deinit(trace);
	iotrace_tally_deinit(trace);
	vfree(block->audit);
	free_percpu(block->cpus);
}

struct audit_request {
	struct iotrace_trace *trace;
	const struct nlattr *stats;
};

static int block_describe_audit(struct sk_buff *skb, void *data)
{
	const struct audit_request *request = data;
	struct iotrace_disk_stats stats;
	u32 unchecked = 0;
	size_t at;

	for (at = 0; at < nla_len(request->stats); at += sizeof(stats)) {
		enum iotrace_finding finding;

		memcpy(&stats, nla_data(request->stats) + at, sizeof(stats));
		finding = iotrace_audit_disk(request->trace, &stats);
		unchecked += finding == IOTRACE_AUDIT_UNCHECKED;
		if (finding == IOTRACE_AUDIT_GAP && nla_put_u32(skb, IOTRACE_A_DISK, stats.dev))
			return -EMSGSIZE;
	}
	return nla_put_u32(skb, IOTRACE_A_UNCHECKED, unchecked);
}

static int block_audit(struct genl_info *info, struct iotrace_trace *trace)
{
	struct audit_request request = { trace, info->attrs[IOTRACE_A_DISK_STATS] };

	if (!request.stats || nla_len(request.stats) % sizeof(struct iotrace_disk_stats))
		return refuse(info->extack, request.stats, -EINVAL, "give whole disk statistics");
	return iotrace_netlink_reply(info,
				     (IOTRACE_MAX_DISK_STATS + 1) * nla_total_size(sizeof(u32)),
				     block_describe_audit, &request);
}

static int block_audit_command(struct sk_buff *skb, struct genl_info *info)
{
	return iotrace_netlink_on_trace(skb, info, IOTRACE_ANY_SOCKET, block_audit);
}

static int block_tally_command(struct sk_buff *skb, struct genl_info *info)
{
	return iotrace_netlink_on_trace(skb, info, IOTRACE_OWNER_ONLY, iotrace_tally_command);
}

static bool block_next_inflight(struct iotrace_trace *trace, u64 age_ns, u32 *at, void *waiting)
{
	return iotrace_inflight_list_next(trace, age_ns, at, waiting);
}

static int block_dump_inflight(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct iotrace_rec_io_origin waiting;

	return iotrace_netlink_dump_records(skb, cb, IOTRACE_CMD_FLIGHT, &waiting.io.rec,
					    block_next_inflight);
}

static const struct nla_policy audit_policy[] = {
	[IOTRACE_A_ID] = { .type = NLA_U32 },
	[IOTRACE_A_DISK_STATS] = { .type = NLA_BINARY,
				   .len = IOTRACE_MAX_DISK_STATS *
					  sizeof(struct iotrace_disk_stats) },
};

static const struct nla_policy tally_policy[] = {
	[IOTRACE_A_ID] = { .type = NLA_U32 },
	[IOTRACE_A_CURSOR] = { .type = NLA_U32 },
};

static const struct nla_policy inflight_policy[] = {
	[IOTRACE_A_ID] = { .type = NLA_U32 },
	[IOTRACE_A_MIN_LATENCY] = { .type = NLA_U64 },
};

static const struct genl_ops block_commands[] = {
	{ .cmd = IOTRACE_CMD_AUDIT, .doit = block_audit_command, IOTRACE_POLICY(audit_policy) },
	{ .cmd = IOTRACE_CMD_TALLIES, .doit = block_tally_command, IOTRACE_POLICY(tally_policy) },
	{
		.cmd = IOTRACE_CMD_FLIGHT,
		.start = iotrace_netlink_check_dump,
		.dumpit = block_dump_inflight,
		IOTRACE_POLICY(inflight_policy),
	},
};

const struct iotrace_source iotrace_block_source = {
	.features = IOTRACE_FEATURE_BLOCK | IOTRACE_FEATURE_AUDIT | IOTRACE_FEATURE_DELTAS |
		    IOTRACE_FEATURE_TALLIES |
		    (IS_ENABLED(CONFIG_TRACEPOINTS) ? IOTRACE_FEATURE_STACKED : 0),
	.commands = block_commands,
	.nr_commands = ARRAY_SIZE(block_commands),
	.memory = block_memory,
	.init = block_init,
	.describe = block_describe,
	.settle = block_settle,
	.deinit = block_deinit,
};
