/* SPDX-License-Identifier: GPL-2.0 */
/* What a process has mapped, as /proc/PID/maps lists it, and the files behind that. */
#ifndef SYS_MAPS_H
#define SYS_MAPS_H

#include <stdio.h>

#include "sys/root.h"

/* A mapped file, as perf or /proc names it. On overlayfs and Btrfs, stat() disagrees. */
struct file_id {
	u32 major, minor;
	u64 inode;
	u64 generation; /* /proc has none */
};

struct map {
	u64 start, end, offset;
	struct file_id id;
	bool readable, writable, executable, shared;
	const char *path; /* or a name such as "[heap]", or "" */
};

struct maps {
	FILE *file;
	char *line;
	size_t size;
};

/* Sets errno, and no message, if false. @tid may be @pid, unless that thread has exited. */
bool maps_open(struct maps *maps, u32 pid, u32 tid);
/* Goes by address. The path lasts until the next call. */
bool maps_next(struct maps *maps, struct map *map);
void maps_close(struct maps *maps);

/* False also for shared or huge anonymous memory, which the kernel gives an inode. */
bool map_has_file(const struct map *map);

/* Removes what the kernel adds to the path of a deleted file. maps_next() has done so. */
void path_drop_deleted(char *path);

enum map_route {
	MAP_BY_RANGE,	/* whatever is mapped there now; only root may ask */
	MAP_BY_PATH,	/* whatever has that path now */
	MAP_BY_PROGRAM, /* whatever the process runs now */
};

typedef bool (*map_check_fn)(const void *data, int fd, enum map_route route);

/*
 * Opens the very file of @map, which may have been deleted or replaced: the first regular one
 * that @is_same accepts, or else -1. The path is the process's own, and is resolved in @root.
 * With @pid 0 there is no process left to ask, and only the path is tried.
 */
int map_open_file(const struct map *map, u32 pid, const struct fs_root *root, map_check_fn is_same,
		  const void *data);

#endif
