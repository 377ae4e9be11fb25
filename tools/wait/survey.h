/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the settings that bear on a cause. It is an errand, since a hung disk can hold up sysfs. */
#ifndef WAIT_SURVEY_H
#define WAIT_SURVEY_H

#include "sys/cgroups.h"
#include "sys/errand.h"
#include "wait/parts.h"

struct survey_result {
	u32 disk;      /* the whole disk of the device, or 0 */
	u64 cgroup_id; /* of the nearest cgroup that has the limit, or 0 */
	u64 times_met; /* how often it has, for a limit that counts that */
	char cgroup[IOTRACE_CGROUP_PATH_SIZE];
	char text[3 * IOTRACE_CGROUP_PATH_SIZE]; /* lines "PATH = VALUE" */
};

struct survey {
	struct errand errand;
	const struct host *host;
	enum cause cause;
	enum limit limit;
	u32 dev;
	struct survey_result result;
};

/* Runs it, and waits a short while. @cgroup may be NULL. Returns NULL for want of memory. */
struct survey *survey_start(enum cause cause, enum limit limit, u32 dev, const char *cgroup);

#endif
