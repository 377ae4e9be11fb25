/* SPDX-License-Identifier: GPL-2.0 */
/* The file system as a target sees it, which in a container is not as the tool does. */
#ifndef SYS_ROOT_H
#define SYS_ROOT_H

#include <dirent.h>
#include <limits.h>
#include <string.h>

#include "base/base.h"

/* Returns what follows @folder in @path, or NULL if it is not in there. The root is "". */
static inline const char *path_under(const char *path, const char *folder)
{
	size_t len = strlen(folder);

	return !strncmp(path, folder, len) && (!path[len] || path[len] == '/') ? path + len : NULL;
}

#define PROC_ROOT_PATH_MAX (PATH_MAX + 32)

/* These take an absolute @path as the process @pid, or for 0 the tool, sees it. This returns @to. */
const char *path_from_our_root(u32 pid, const char *path, char to[PROC_ROOT_PATH_MAX]);
/* As realpath(), but what is not there yet is left as it is. The root is "". */
void path_follow(u32 pid, const char *path, char to[PATH_MAX]);

/* False also if one of them is not there. */
bool is_same_file(const char *one, const char *other);

struct fs_root {
	int fd;		       /* or -1 for the tool's own root */
	char prefix[PATH_MAX]; /* what /proc puts before the paths of a process under chroot */
	char cwd[PATH_MAX];
};

/* @pid 0 is the tool itself, and cannot fail. Sets errno, and no message, if false. */
bool fs_root_init(struct fs_root *root, u32 pid);
void fs_root_deinit(struct fs_root *root);

/* Turns a path that /proc shows for the target into the target's own. */
const char *fs_root_strip(const struct fs_root *root, const char *path);

/* These return NULL or -1, and set errno, if they fail. No link or ".." leads out of a root. */
DIR *fs_root_open_folder(const struct fs_root *root, const char *path);
/* For reading. A FIFO or a device is never opened: errno is then ENXIO, or EISDIR. */
int fs_root_open_regular(const struct fs_root *root, const char *path);
/* The same in the tool's own root, where the links of /proc are followed. */
int open_regular(const char *path);

/*
 * Reads at most @limit bytes from @fd, which may be -1, and closes it. The result ends with a
 * NUL that *@size does not count, or is NULL. The caller frees it.
 */
char *read_and_close(int fd, size_t limit, size_t *size);

/* Writes the target's path for @fd, free of links, to PATH_MAX bytes. "" if unknown. */
void fs_root_path_of(const struct fs_root *root, int fd, char *path);

#endif
