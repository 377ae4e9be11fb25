// SPDX-License-Identifier: GPL-2.0
#include <net/genetlink.h>

#include "arch/arch.h"
#include "core/netlink.h"
#include "stacks/dirtier.h"
#include "stacks/place.h"
#include "stacks/uring.h"

#define PLACE_FLAGS (IOTRACE_F_WAITS | IOTRACE_F_PLACES)

static u64 stacks_memory(const struct iotrace_config *config)
{
	u64 bytes = config->flags & PLACE_FLAGS ? iotrace_place_memory() : 0;

	if (config->flags & IOTRACE_F_DEFERRED)
		bytes += iotrace_dirtier_memory(config) + iotrace_uring_memory(config);
	return bytes;
}

static int stacks_init(struct iotrace_trace *trace, struct netlink_ext_ack *extack)
{
	int err = trace->config->flags & PLACE_FLAGS ? iotrace_place_init(trace) : 0;

	if (err || !(trace->config->flags & IOTRACE_F_DEFERRED))
		return err;
	return iotrace_dirtier_init(trace) ?: iotrace_uring_init(trace);
}

static void stacks_deinit(struct iotrace_trace *trace)
{
	struct iotrace_stacks *stacks = iotrace_stacks(trace);

	iotrace_cache_deinit(&stacks->places);
	iotrace_cache_deinit(&stacks->dirtiers);
	iotrace_cache_deinit(&stacks->works);
}

static const struct nla_policy place_policy[] = {
	[IOTRACE_A_ID] = { .type = NLA_U32 },
	[IOTRACE_A_PLACE] = { .type = NLA_U64 },
};

static const struct genl_ops stacks_commands[] = {
	{ .cmd = IOTRACE_CMD_PLACE, .doit = iotrace_place_command, IOTRACE_POLICY(place_policy) },
};

const struct iotrace_source iotrace_stacks_source = {
	.features = IOTRACE_HAS_ARCH ? IOTRACE_FEATURE_PLACES | IOTRACE_FEATURE_DEFERRED : 0,
	.commands = stacks_commands,
	.nr_commands = ARRAY_SIZE(stacks_commands),
	.memory = stacks_memory,
	.init = stacks_init,
	.deinit = stacks_deinit,
};
