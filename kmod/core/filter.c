// SPDX-License-Identifier: GPL-2.0
#include <linux/cgroup.h>
#include <linux/glob.h>

#include "compat/task.h"
#include "core/filter.h"
#include "core/tasks.h"

u64 iotrace_filter_disk_bits(const struct iotrace_config *config)
{
	u64 bits = config->flags & IOTRACE_F_ALL_DISKS ? U64_MAX : 0;
	unsigned int i;

	for (i = 0; i < config->nr_disks; i++)
		bits |= iotrace_filter_disk_bit(config->disks[i]);
	return bits;
}

bool iotrace_filter_partition(const struct iotrace_trace *trace, dev_t dev, u8 partition)
{
	const struct iotrace_config *config = trace->config;
	unsigned int i;

	for (i = 0; i < config->nr_disks; i++)
		if (config->disks[i] == dev &&
		    (!config->partitions[i] || config->partitions[i] == partition))
			return true;
	return !config->nr_disks;
}

static bool filter_tid(const struct iotrace_config *config, pid_t tid)
{
	unsigned int i;

	for (i = 0; i < config->nr_tids; i++)
		if (config->tids[i] == tid)
			return true;
	return !config->nr_tids;
}

static bool filter_comm(const struct iotrace_config *config, const char *comm)
{
	unsigned int i;

	for (i = 0; i < config->nr_comms; i++)
		if (glob_match(config->comms[i], comm))
			return true;
	return !config->nr_comms;
}

static bool filter_cgroup(const struct iotrace_config *config, struct cgroup *cgroup)
{
	unsigned int i;

	for (i = 0; cgroup && i < config->nr_cgroups; i++)
		if (cgroup_is_descendant(cgroup, config->cgroups[i]))
			return true;
	return !config->nr_cgroups;
}

bool iotrace_filter_name_and_cgroup(const struct iotrace_trace *trace, const char *comm,
				    struct cgroup *cgroup)
{
	return filter_comm(trace->config, comm) && filter_cgroup(trace->config, cgroup);
}

bool iotrace_filter_task(const struct iotrace_trace *trace, const struct task_struct *task,
			 struct cgroup *cgroup)
{
	const struct iotrace_config *config = trace->config;

	return iotrace_pid_set_has(trace, task->tgid) && filter_tid(config, task->pid) &&
	       iotrace_filter_name_and_cgroup(trace, task->comm, cgroup) &&
	       !(task->tgid == config->owner && (config->flags & IOTRACE_F_NOT_OWNER));
}

bool iotrace_filter_current_often(struct iotrace_trace *trace)
{
	struct iotrace_dropped *dropped = &this_cpu_ptr(trace->cpus)->dropped;
	struct cgroup *cgroup = iotrace_task_cgroup(current);
	u64 name[TASK_COMM_LEN / sizeof(u64)], known[TASK_COMM_LEN / sizeof(u64)];

	data_race(memcpy(name, current->comm, sizeof(name))); /* a torn name is only another name */
	memcpy(known, dropped->comm, sizeof(known));
	if (dropped->tid == current->pid && dropped->cgroup == cgroup_id(cgroup) &&
	    name[0] == known[0] && name[1] == known[1])
		return false;
	if (iotrace_filter_current(trace, cgroup))
		return true;
	dropped->tid = current->pid;
	dropped->cgroup = cgroup_id(cgroup);
	memcpy(dropped->comm, name, sizeof(name));
	return false;
}

static enum iotrace_filter_result filter_owner(const struct iotrace_trace *trace, pid_t pid,
					       pid_t tid, const char *comm, struct cgroup *cgroup)
{
	const struct iotrace_config *config = trace->config;
	bool by_pid = config->nr_pids && !(config->flags & IOTRACE_F_ALL_OWNERS);

	if (!comm) {
		if (by_pid || config->nr_tids || config->nr_comms)
			return IOTRACE_HIDDEN;
	} else if (pid == config->owner && (config->flags & IOTRACE_F_NOT_OWNER)) {
		return IOTRACE_FILTERED;
	} else if ((by_pid && !iotrace_pid_set_has(trace, pid)) || !filter_tid(config, tid) ||
		   !filter_comm(config, comm)) {
		return IOTRACE_HIDDEN;
	}
	return filter_cgroup(config, cgroup) ? IOTRACE_KEEP : IOTRACE_HIDDEN;
}

enum iotrace_filter_result __iotrace_filter_owner(const struct iotrace_trace *trace, pid_t pid,
						  pid_t tid, const char *comm,
						  struct cgroup *cgroup)
{
	enum iotrace_filter_result result = filter_owner(trace, pid, tid, comm, cgroup);

	if (result == IOTRACE_HIDDEN && (trace->config->flags & IOTRACE_F_WAITS))
		return IOTRACE_KEEP;
	return result;
}

bool iotrace_filter_wants_context(const struct iotrace_trace *trace)
{
	return !(trace->config->flags & IOTRACE_F_WAITS) ||
	       filter_owner(trace, current->tgid, current->pid, current->comm,
			    iotrace_io_cgroup(NULL, current)) == IOTRACE_KEEP;
}
