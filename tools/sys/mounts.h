/* SPDX-License-Identifier: GPL-2.0 */
/* What is mounted where, and the kernel's own file systems that a trace needs. */
#ifndef SYS_MOUNTS_H
#define SYS_MOUNTS_H

#include <linux/iotrace.h>
#include <sys/sysmacros.h>
#include <sys/types.h>

#include "base/base.h"

/* A device's number as the module has it. */
static inline u32 dev_of(dev_t dev)
{
	return IOTRACE_DEV(major(dev), minor(dev));
}

struct mount_entry {
	u64 id;
	u32 dev;
	const char *root; /* the folder of the file system that is mounted */
	const char *point;
	const char *source;
	const char *type;
	const char *options; /* the file system's */
};

/* Brings the table up to date. *@generation, if not NULL, gets a number that grows with it. */
int mounts_refresh(u64 *generation);

/* Calls @each on every mount that we can see, oldest first, until it returns other than 0. */
int mounts_each(int (*each)(void *data, const struct mount_entry *mount), void *data);
/* Likewise on those of a process's mountinfo, which has none once it has gone. For any thread. */
int mounts_each_in(const char *path, int (*each)(void *data, const struct mount_entry *mount),
		   void *data);

/* The device that a file system names, or 0. */
u32 mount_disk(u32 dev, const char *source);
/*
 * The device that an absolute path without links lies on, or 0 if its file system names none.
 * It does not touch the file, which may hang.
 */
u32 mounts_disk_under(const char *path);

/* Whether @path lies on a file system with that magic number. */
bool path_is_on(const char *path, long magic);

/* False only if the kernel says that they are switched off. */
bool kprobes_are_enabled(void);

/* Returns the root of debugfs. If it is not mounted, the mount is private to the descriptor. */
int debugfs_open(void);

/* Returns where cgroup version 2 is mounted, or NULL. */
const char *cgroup_mount_point(void);

#endif
