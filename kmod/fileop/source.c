// SPDX-License-Identifier: GPL-2.0
#include <net/netlink.h>

#include "arch/arch.h"
#include "fileop/op.h"
#include "fileop/source.h"

#define HAS_FILE_OPS (IOTRACE_HAS_ARCH && IS_ENABLED(CONFIG_TRACEPOINTS))

static u64 fileop_memory(const struct iotrace_config *config)
{
	return config->flags & IOTRACE_F_FILE_OPS ? iotrace_op_memory(config) : 0;
}

static int fileop_init(struct iotrace_trace *trace, struct netlink_ext_ack *extack)
{
	int err = -EOPNOTSUPP;

	if (!(trace->config->flags & IOTRACE_F_FILE_OPS))
		return 0;
	if (HAS_FILE_OPS)
		err = iotrace_op_init(trace) ?: iotrace_fileop_attach_calls(trace);
	if (err)
		return iotrace_hooks_refuse(extack, err,
					    "this kernel lacks the tracepoints of system calls");
	/* The trace goes on without either of these, and says so. */
	err = iotrace_fileop_attach_uring(trace);
	iotrace_fileop(trace)->sees_uring = !err;
	if (err != -ENOMEM)
		err = iotrace_fileop_attach_faults(trace);
	return err == -ENOMEM ? err : 0;
}

static int fileop_describe(struct sk_buff *skb, struct iotrace_trace *trace)
{
	if (!(trace->config->flags & IOTRACE_F_FILE_OPS))
		return 0;
	return nla_put_u32(skb, IOTRACE_A_FILE_OPS_UNSEEN,
			   atomic_read(&iotrace_fileop(trace)->unseen) |
				   (iotrace_fileop_missed_faults(trace) ? IOTRACE_UNSEEN_FAULTS :
									  0));
}

static void fileop_deinit(struct iotrace_trace *trace)
{
	iotrace_cache_deinit(&iotrace_fileop(trace)->pending);
}

const struct iotrace_source iotrace_fileop_source = {
	.features = HAS_FILE_OPS ? IOTRACE_FEATURE_FILE_OPS : 0,
	.memory = fileop_memory,
	.init = fileop_init,
	.describe = fileop_describe,
	.deinit = fileop_deinit,
};
