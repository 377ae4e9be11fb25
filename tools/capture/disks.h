/* SPDX-License-Identifier: GPL-2.0 */
/* This machine's whole disks, from sysfs. */
#ifndef CAPTURE_DISKS_H
#define CAPTURE_DISKS_H

#include "trace/record.h"
#include "util/text.h"

struct disk {
	char name[IOTRACE_DISK_NAME_SIZE];
	u32 dev;
	u64 bytes;
	bool has_requests; /* else it hands bios on to other devices, or serves them at once */
};

struct disks {
	struct disk *items; /* sorted by name */
	size_t count;
};

int disks_init(struct disks *disks);
void disks_deinit(struct disks *disks);

/* NULL if there is none. */
const struct disk *disks_find(const struct disks *disks, u32 dev);

/* Adds the names of those that have requests and are not empty. */
int disks_name_traceable(const struct disks *disks, struct strings *names);

/* Finds the disk that a user means by @typed. Fails unless it can be traced. */
int disks_resolve(const struct disks *disks, const char *typed, const struct disk **disk);

#endif
