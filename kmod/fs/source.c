// SPDX-License-Identifier: GPL-2.0
#include <linux/pagemap.h>
#include <linux/random.h>
#include <trace/events/writeback.h>

#include "compat/fs.h"
#include "core/describe.h"
#include "core/table.h"
#include "fs/source.h"
#include "fs/writeback_owner.h"

/* Any context but NMI, under the lock of @mapping's pages. */
static void fs_dirty_folio(void *trace, IOTRACE_DIRTY)
{
	iotrace_writeback_owner_note(trace, mapping);
}

static const struct iotrace_hook_point dirty_point = {
	.name = IOTRACE_DIRTY_NAME,
	.tracepoint = fs_dirty_folio,
};

static bool fs_is_wanted(const struct iotrace_config *config)
{
	return (config->flags & IOTRACE_F_FILES) && iotrace_config_has_disks(config);
}

static u64 fs_memory(const struct iotrace_config *config)
{
	if (!fs_is_wanted(config))
		return 0;
	return sizeof(struct iotrace_fs_cpu) * num_possible_cpus() +
	       iotrace_writeback_owner_memory(config);
}

static int fs_init(struct iotrace_trace *trace, struct netlink_ext_ack *extack)
{
	static const struct iotrace_hook_point *const points[] = { &dirty_point, NULL };
	struct iotrace_fs *fs = iotrace_fs(trace);

	if (!fs_is_wanted(trace->config))
		return 0;
	get_random_bytes(&fs->secret, sizeof(fs->secret));
	fs->cpus = alloc_percpu(struct iotrace_fs_cpu);
	fs->writeback_owners = iotrace_table_alloc(iotrace_writeback_owner_memory(trace->config));
	if (!fs->cpus || !fs->writeback_owners)
		return -ENOMEM;

	check_trace_callback_type_writeback_dirty_folio(fs_dirty_folio);
	return iotrace_hooks_refuse(extack, iotrace_hooks_attach(&trace->hooks, trace, points),
				    "this kernel lacks a tracepoint for files");
}

static int fs_describe(struct sk_buff *skb, struct iotrace_trace *trace)
{
	struct iotrace_fs *fs = iotrace_fs(trace);
	unsigned int cpu;
	u64 lost = 0;

	if (fs->cpus)
		for_each_possible_cpu(cpu)
			lost += READ_ONCE(per_cpu_ptr(fs->cpus, cpu)->owners_lost);
	return iotrace_describe_u64(skb, IOTRACE_A_DIRTIERS_LOST, lost);
}

static void fs_deinit(struct iotrace_trace *trace)
{
	vfree(iotrace_fs(trace)->writeback_owners);
	free_percpu(iotrace_fs(trace)->cpus);
}

const struct iotrace_source iotrace_fs_source = {
	.features = IS_ENABLED(CONFIG_TRACEPOINTS) ? IOTRACE_FEATURE_FILES : 0,
	.memory = fs_memory,
	.init = fs_init,
	.describe = fs_describe,
	.deinit = fs_deinit,
};
