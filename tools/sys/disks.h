/* SPDX-License-Identifier: GPL-2.0 */
/* This machine's whole disks, from sysfs. */
#ifndef SYS_DISKS_H
#define SYS_DISKS_H

#include <linux/dm-ioctl.h>
#include <linux/iotrace_record.h>

#include "base/text.h"

struct disk {
	char name[IOTRACE_DISK_NAME_SIZE];
	char alias[DM_NAME_LEN]; /* device-mapper's name for it, or empty */
	u32 dev;
	u64 bytes;
	bool has_requests; /* else it hands bios on to other devices, or serves them at once */
};

/* What people call it. */
static inline const char *disk_label(const struct disk *disk)
{
	return *disk->alias ? disk->alias : disk->name;
}

/* A whole disk, or one of its partitions. */
struct disk_part {
	u32 dev;       /* of the whole disk; 0 if it has no number */
	u32 partition; /* or 0 */
	char name[IOTRACE_DISK_NAME_SIZE];
};

struct disks {
	struct disk *items; /* sorted by name */
	size_t count;
};

int disks_init(struct disks *disks);
void disks_deinit(struct disks *disks);

/* NULL if there is none. */
const struct disk *disks_find(const struct disks *disks, u32 dev);

/* False if there is no such disk, or if it has no number, as a path of NVMe multipath. */
bool disk_read(struct disk *disk, const char *name);

/* Adds the names of those that are not empty. */
int disks_name_traceable(const struct disks *disks, struct strings *names);

/* Finds the number of a disk or a partition by its name in sysfs. */
bool disk_number(const char *name, u32 *dev);
/* Finds which disk, and which part of it, the device @dev is. */
bool disk_locate(u32 dev, struct disk_part *part);

/* Calls @each on every device that the disk @name is directly built on, until it fails. */
int disk_each_lower(const char *name, int (*each)(void *data, const struct disk_part *lower),
		    void *data);

/* Likewise on its partitions. Their names end in their numbers. */
int disk_each_partition(const char *name, int (*each)(void *data, const char *partition),
			void *data);

/* The kernel's own counts of a disk's I/O. */
struct disk_load {
	u64 in_flight;
	u64 left;	  /* all that have ended, or been merged into others */
	u64 ios, sectors; /* read and written */
};

bool disk_read_load(const char *name, struct disk_load *load);
/* For a disk with requests. disk_load's in_flight is this too, or in later kernels all of them. */
u64 disk_count_in_driver(const struct disk *disk);
/*
 * False if its iostats are off, unless it is sure to count all the same. It can wait for someone
 * who is changing a hung disk's settings.
 */
bool disk_keeps_counts(const struct disk *disk);
/* A device-mapper device then holds new I/O, and does not count it. */
bool disk_is_suspended(const struct disk *disk);
bool disk_has_scheduler(const struct disk *disk);

#endif
