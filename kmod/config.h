/* SPDX-License-Identifier: GPL-2.0 */
#ifndef IOTRACE_CONFIG_H
#define IOTRACE_CONFIG_H

#include <linux/iotrace.h>
#include <linux/types.h>

struct cgroup;
struct genl_info;

/* What the owner asked for, checked. Constant once parsed, so it needs no lock. */
struct iotrace_config {
	u32 flags;
	u32 ops;
	u64 min_latency;
	u64 min_bytes;
	pid_t owner;

	enum iotrace_engine engine;
	u32 buffer_size; /* 0 for the default */
	u32 table_size;	 /* 0 for the default */

	unsigned int nr_disks, nr_pids, nr_tids, nr_comms, nr_cgroups;
	dev_t disks[IOTRACE_MAX_DISKS];
	pid_t pids[IOTRACE_MAX_PIDS];
	pid_t tids[IOTRACE_MAX_TIDS];
	char comms[IOTRACE_MAX_COMMS][IOTRACE_GLOB_SIZE];
	struct cgroup *cgroups[IOTRACE_MAX_CGROUPS]; /* each holds a reference */
	char label[IOTRACE_LABEL_SIZE];
};

/* Reads a NEW message that has passed its policy. Returns an ERR_PTR on failure. */
struct iotrace_config *iotrace_config_create(struct genl_info *info);
void iotrace_config_destroy(struct iotrace_config *config);

#endif
