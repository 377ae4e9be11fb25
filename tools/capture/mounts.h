/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's own file systems that a trace needs. */
#ifndef CAPTURE_MOUNTS_H
#define CAPTURE_MOUNTS_H

#include "util/base.h"

/* Returns the root of debugfs. If it is not mounted, the mount is private to the descriptor. */
int debugfs_open(void);

/* Finds the ID of a cgroup that is charged for its I/O. @typed may leave off the mount point. */
int cgroup_find(const char *typed, u64 *id);

/* Returns where cgroup version 2 is mounted, or NULL. */
const char *cgroup_mount_point(void);

#endif
