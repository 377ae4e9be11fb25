/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The mounts that one process sees, as a map from the paths that rows show to the paths that it
 * uses. Zeroed, a view is empty.
 */
#ifndef SYS_MOUNT_VIEW_H
#define SYS_MOUNT_VIEW_H

#include <limits.h>

#include "base/text.h"

/* The root folder is "" in each of the paths. */
struct view_mount {
	u64 id;
	u32 dev;
	char *root, *point, *source, *type;
	struct strings layers; /* of an overlay, the top one first */
	bool has_upper;
	struct strings shown; /* what rows call the folders that it shows; see paths_show() */
};

struct mount_view {
	u32 pid;		   /* or 0 for the tool itself */
	struct view_mount *mounts; /* oldest first */
	size_t count;
	size_t bytes; /* about as much as it takes */
};

/* Touches nothing but /proc. The view of a process that has gone is empty. For any thread. */
int mount_view_read(struct mount_view *view, u32 pid);
/* Likewise from a file like /proc/PID/mountinfo. */
int mount_view_read_file(struct mount_view *view, const char *path);
void mount_view_deinit(struct mount_view *view);

/* Makes an overlay's layers absolute and free of links, or else empty. It can hang. */
void mount_view_settle(const struct mount_view *view, struct view_mount *mount);

/* The mount that an absolute path without links lies on, or NULL. */
const struct view_mount *mount_view_holder(const struct mount_view *view, const char *path);

/*
 * Calls @each on every path that leads to the file which rows call @shown, until it returns true.
 * Returns whether it did.
 */
bool mount_view_each_path(const struct mount_view *view, const char *shown,
			  bool (*each)(void *data, const char *path), void *data);

#endif
