/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns a path within a file system, which is all that the module knows, into the one that rows
 * show. For the main thread alone.
 */
#ifndef SYS_PATHS_H
#define SYS_PATHS_H

#include "sys/mount_view.h"

/* From the next refresh on, files in memory, as in tmpfs and /proc, get their paths too. */
void paths_take_all_mounts(void);
/* Reads the mounts if they have changed. Those that have gone stay, for the I/O of an unmount. */
int paths_refresh(void);
/* Grows whenever a file's path may have changed. */
u64 paths_generation(void);

/*
 * The path is from our root; else through /proc/PID/root, if only another namespace has the file;
 * else, as on NFS, it follows [MAJOR:MINOR]. An overlay's file gets its path in the upper layer,
 * and only then is the result true.
 */
bool paths_name(u32 dev, const char *path, char to[PATH_MAX]);

/* Fills in what rows call the folders of each mount. The overlays must have been settled. */
int paths_show(struct mount_view *view);
/* What rows call the file at @path, which is ours, absolute and free of links. */
bool paths_name_ours(const char *path, char to[PATH_MAX]);

#endif
