/* SPDX-License-Identifier: GPL-2.0 */
/* The devices that hold a file: one, or those of a Btrfs file system or of an overlay's layers. */
#ifndef SYS_FILE_DISKS_H
#define SYS_FILE_DISKS_H

#include <linux/iotrace.h>

#include "base/base.h"

struct file_disks {
	u32 devs[IOTRACE_MAX_DISKS]; /* disks or partitions */
	size_t count;
	char type[32];	 /* of the file system */
	bool is_partial; /* it may have others, which it does not name */
};

/*
 * @path is absolute and free of links, as the process @pid, or for 0 the tool, sees it. With
 * @and_below, what is mounted below it counts too.
 */
int file_disks_find(u32 pid, const char *path, bool and_below, struct file_disks *disks);

#endif
