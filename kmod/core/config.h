/* SPDX-License-Identifier: GPL-2.0 */
#ifndef IOTRACE_CORE_CONFIG_H
#define IOTRACE_CORE_CONFIG_H

#include <linux/iotrace.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/types.h>

struct cgroup;
struct genl_info;

/* What the owner asked for, checked. Constant once parsed, so it needs no lock. */
struct iotrace_config {
	u32 flags;
	u32 ops;
	u64 min_latency;
	u64 min_bytes;
	u64 min_sleep;
	u64 tally_interval;
	pid_t owner;

	enum iotrace_engine engine;
	u32 buffer_size; /* 0 for the default */
	u32 table_size;	 /* 0 for the default */
	u32 stack_size;
	bool has_partitions;
	bool has_io_filters; /* on the operation, the size or errors */

	unsigned int nr_disks, nr_pids, nr_tids, nr_comms, nr_cgroups, nr_lines;
	dev_t disks[IOTRACE_MAX_DISKS];
	u8 partitions[IOTRACE_MAX_DISKS]; /* of each disk, or 0 for all of it */
	pid_t pids[IOTRACE_MAX_PIDS];
	pid_t tids[IOTRACE_MAX_TIDS];
	char comms[IOTRACE_MAX_COMMS][IOTRACE_GLOB_SIZE];
	struct cgroup *cgroups[IOTRACE_MAX_CGROUPS]; /* each holds a reference */
	u32 lines[IOTRACE_MAX_LINES];
	char label[IOTRACE_LABEL_SIZE];
	char sources[IOTRACE_LABEL_SIZE];
};

static inline bool iotrace_config_has_disks(const struct iotrace_config *config)
{
	return config->nr_disks || (config->flags & IOTRACE_F_ALL_DISKS);
}

static inline bool iotrace_config_has_stacks(const struct iotrace_config *config)
{
	return config->stack_size || (config->flags & (IOTRACE_F_LUA_STACKS | IOTRACE_F_PYTHON));
}

static inline bool iotrace_config_has_detail(const struct iotrace_config *config)
{
	return config->flags & (IOTRACE_F_FILES | IOTRACE_F_SUBMITS);
}

static inline bool iotrace_config_has_origins(const struct iotrace_config *config)
{
	return (config->flags & IOTRACE_F_FILES) && iotrace_config_has_disks(config);
}

/* The size of a table with @each entries for each request: a power of two, as both limits are. */
static inline u32 iotrace_config_scale(const struct iotrace_config *config, u32 each, u32 least,
				       u32 most)
{
	return roundup_pow_of_two(clamp(config->table_size * each, least, most));
}

/* Reads a NEW message that has passed its policy. Returns an ERR_PTR on failure. */
struct iotrace_config *iotrace_config_create(struct genl_info *info);
void iotrace_config_destroy(struct iotrace_config *config);

#endif
