// SPDX-License-Identifier: GPL-2.0
/* Turns a NEW message into a trace's configuration. Runs in the sender's context. */
#include <linux/pid.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <net/genetlink.h>

#include "arch/arch.h"
#include "compat/task.h"
#include "core/config.h"
#include "core/netlink.h"

/* Returns the initial namespace's number for a task of the sender's, or 0. */
static pid_t config_find_task(const struct nlattr *attr, enum pid_type type)
{
	struct pid *pid;
	pid_t nr = 0;

	rcu_read_lock();
	pid = find_vpid(nla_get_u32(attr));
	if (pid_task(pid, type))
		nr = pid_nr(pid);
	rcu_read_unlock();
	return nr;
}

static int config_add_cgroup(struct iotrace_config *config, const struct nlattr *attr,
			     struct netlink_ext_ack *extack)
{
	struct cgroup *cgroup;

	if (!IS_ENABLED(CONFIG_CGROUPS))
		return refuse(extack, attr, -EOPNOTSUPP, "this kernel lacks CONFIG_CGROUPS");
	if (config->nr_cgroups == IOTRACE_MAX_CGROUPS)
		return refuse(extack, attr, -E2BIG, "too many cgroups");
	cgroup = iotrace_cgroup_get(nla_get_u64(attr));
	if (!cgroup)
		return refuse(extack, attr, -ENOENT, "no such cgroup");
	config->cgroups[config->nr_cgroups++] = cgroup;
	return 0;
}

static int config_add_disk(struct iotrace_config *config, u64 disk, const struct nlattr *attr,
			   struct netlink_ext_ack *extack)
{
	if (config->nr_disks == IOTRACE_MAX_DISKS)
		return refuse(extack, attr, -E2BIG, "too many disks");
	if (upper_32_bits(disk) > U8_MAX)
		return refuse(extack, attr, -ERANGE, "a partition's number is at most 255");
	config->has_partitions |= !!upper_32_bits(disk);
	config->partitions[config->nr_disks] = upper_32_bits(disk);
	config->disks[config->nr_disks++] = lower_32_bits(disk);
	return 0;
}

static int config_set(struct iotrace_config *config, const struct nlattr *attr,
		      struct netlink_ext_ack *extack)
{
	pid_t nr;

	switch (nla_type(attr)) {
	case IOTRACE_A_FLAGS:
		config->flags = nla_get_u32(attr);
		break;
	case IOTRACE_A_ENGINE:
		config->engine = nla_get_u32(attr);
		break;
	case IOTRACE_A_BUFFER_SIZE:
		config->buffer_size = nla_get_u32(attr);
		if (config->buffer_size < IOTRACE_MIN_BUFFER_SIZE ||
		    config->buffer_size > IOTRACE_MAX_BUFFER_SIZE)
			return refuse(extack, attr, -ERANGE, "a buffer takes 4 KiB to 1 GiB");
		break;
	case IOTRACE_A_TABLE_SIZE:
		config->table_size = nla_get_u32(attr);
		if (!config->table_size || config->table_size > IOTRACE_MAX_TABLE_SIZE)
			return refuse(extack, attr, -ERANGE, "a table takes 1 to 4194304 requests");
		break;
	case IOTRACE_A_LABEL:
		/* The policy saw the NUL, and bounds the length. */
		strscpy(config->label, nla_data(attr), min(nla_len(attr), IOTRACE_LABEL_SIZE));
		break;
	case IOTRACE_A_SOURCES:
		strscpy(config->sources, nla_data(attr), min(nla_len(attr), IOTRACE_LABEL_SIZE));
		break;
	case IOTRACE_A_LUA_LINE:
		if (config->nr_lines == IOTRACE_MAX_LINES)
			return refuse(extack, attr, -E2BIG, "too many Lua functions");
		config->lines[config->nr_lines++] = nla_get_u32(attr);
		break;
	case IOTRACE_A_OPS:
		config->ops = nla_get_u32(attr);
		break;
	case IOTRACE_A_MIN_LATENCY:
		config->min_latency = nla_get_u64(attr);
		break;
	case IOTRACE_A_MIN_BYTES:
		config->min_bytes = nla_get_u64(attr);
		break;
	case IOTRACE_A_MIN_SLEEP:
		config->min_sleep = nla_get_u64(attr);
		break;
	case IOTRACE_A_TALLY_INTERVAL:
		config->tally_interval = nla_get_u64(attr);
		if (config->tally_interval >= BIT_ULL(62))
			return refuse(extack, attr, -ERANGE, "an interval is below 2^62 ns");
		break;
	case IOTRACE_A_DISK:
		return config_add_disk(config, nla_get_u32(attr), attr, extack);
	case IOTRACE_A_PARTITION:
		return config_add_disk(config, nla_get_u64(attr), attr, extack);
	case IOTRACE_A_STACK_SIZE:
		config->stack_size = nla_get_u32(attr);
		if (config->stack_size > IOTRACE_MAX_STACK_DEPTH)
			return refuse(extack, attr, -ERANGE, "at most 1 MiB of a stack is copied");
		break;
	case IOTRACE_A_PID:
		if (config->nr_pids == IOTRACE_MAX_PIDS)
			return refuse(extack, attr, -E2BIG, "too many processes");
		nr = config_find_task(attr, PIDTYPE_TGID);
		if (!nr)
			return refuse(extack, attr, -ESRCH, "no such process");
		config->pids[config->nr_pids++] = nr;
		break;
	case IOTRACE_A_TID:
		if (config->nr_tids == IOTRACE_MAX_TIDS)
			return refuse(extack, attr, -E2BIG, "too many threads");
		nr = config_find_task(attr, PIDTYPE_PID);
		if (!nr)
			return refuse(extack, attr, -ESRCH, "no such thread");
		config->tids[config->nr_tids++] = nr;
		break;
	case IOTRACE_A_COMM:
		if (config->nr_comms == IOTRACE_MAX_COMMS)
			return refuse(extack, attr, -E2BIG, "too many names");
		strscpy(config->comms[config->nr_comms++], nla_data(attr),
			min(nla_len(attr), IOTRACE_GLOB_SIZE));
		break;
	case IOTRACE_A_CGROUP:
		return config_add_cgroup(config, attr, extack);
	}
	return 0;
}

static int config_parse(struct iotrace_config *config, struct genl_info *info)
{
	const struct nlattr *attr;
	bool has_stacks;
	int left, err;

	config->ops = U32_MAX;
	config->owner = task_tgid_nr(current);
	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left) {
		err = config_set(config, attr, info->extack);
		if (err)
			return err;
	}
	config->has_io_filters = config->ops != U32_MAX || config->min_bytes ||
				 (config->flags & IOTRACE_F_ERRORS);
	has_stacks = iotrace_config_has_stacks(config);
	if (has_stacks)
		config->flags |= IOTRACE_F_SUBMITS;
	if ((config->flags & IOTRACE_F_DIRTY) && !iotrace_config_has_origins(config))
		return refuse(info->extack, info->attrs[IOTRACE_A_FLAGS], -EINVAL,
			      "what is dirty is known only in a trace of disks and their files");
	if ((config->flags & IOTRACE_F_DELTAS) && !iotrace_config_has_origins(config))
		return refuse(info->extack, info->attrs[IOTRACE_A_FLAGS], -EINVAL,
			      "deltas are written only in a trace of disks and their files");
	if ((config->flags & IOTRACE_F_TALLIES) &&
	    (!iotrace_config_has_origins(config) ||
	     (config->flags & (IOTRACE_F_SUBMITS | IOTRACE_F_WAITS | IOTRACE_F_FILE_OPS))))
		return refuse(
			info->extack, info->attrs[IOTRACE_A_FLAGS], -EINVAL,
			"tallies are for a trace of disks and their files, and of nothing else");
	if ((config->flags & IOTRACE_F_WAITS) && !iotrace_config_has_origins(config))
		return refuse(info->extack, info->attrs[IOTRACE_A_FLAGS], -EINVAL,
			      "sleeps are followed only in a trace of disks and their files");
	if ((config->flags & IOTRACE_F_FILE_OPS) && !iotrace_config_has_origins(config))
		return refuse(
			info->extack, info->attrs[IOTRACE_A_FLAGS], -EINVAL,
			"file operations are followed only in a trace of disks and their files");
	if ((config->flags & (IOTRACE_F_PLACES | IOTRACE_F_DEFERRED)) &&
	    (!has_stacks || !iotrace_config_has_origins(config)))
		return refuse(info->extack, info->attrs[IOTRACE_A_FLAGS], -EINVAL,
			      "those stacks add to a trace of disks, their files and their stacks");
	if (!IOTRACE_HAS_ARCH && (has_stacks || (config->flags & IOTRACE_F_WAITS)))
		return refuse(info->extack, info->attrs[IOTRACE_A_STACK_SIZE], -EOPNOTSUPP,
			      "stacks cannot be read on this processor");
	if (config->flags & IOTRACE_F_ALL_DISKS ?
		    config->nr_disks :
		    !config->nr_disks && !(config->flags & IOTRACE_F_PROBES))
		return refuse(info->extack, info->attrs[IOTRACE_A_DISK], -EINVAL,
			      "name some disks, or set the flag for all of them");
	return 0;
}

struct iotrace_config *iotrace_config_create(struct genl_info *info)
{
	struct iotrace_config *config = kzalloc(sizeof(*config), GFP_KERNEL);
	int err;

	if (!config)
		return ERR_PTR(-ENOMEM);
	err = config_parse(config, info);
	if (err) {
		iotrace_config_destroy(config);
		return ERR_PTR(err);
	}
	return config;
}

void iotrace_config_destroy(struct iotrace_config *config)
{
	unsigned int i;

	for (i = 0; i < config->nr_cgroups; i++)
		cgroup_put(config->cgroups[i]);
	kfree(config);
}
