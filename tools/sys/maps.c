// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sys/maps.h"

#define DELETED " (deleted)"

void path_drop_deleted(char *path)
{
	size_t len = strlen(path);

	if (len > strlen(DELETED) && !strcmp(path + len - strlen(DELETED), DELETED))
		path[len - strlen(DELETED)] = '\0';
}

bool map_has_file(const struct map *map)
{
	/* The last is where .NET keeps its code, so as to write it through a second mapping. */
	static const char *const names[] = { "/dev/zero", "/anon_hugepage", "/SYSV",
					     "/memfd:doublemapper" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strncmp(map->path, names[i], strlen(names[i])))
			return false;
	return map->id.inode;
}

bool maps_open(struct maps *maps, u32 pid, u32 tid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%u/task/%u/maps", pid, tid);
	*maps = (struct maps){ .file = fopen(path, "re") };
	return maps->file;
}

void maps_close(struct maps *maps)
{
	free(maps->line);
	fclose(maps->file);
}

/* Reads a number, and steps over the separator after it. */
static u64 take_number(char **at, int base)
{
	u64 number = strtoull(*at, at, base);

	*at += !!**at;
	return number;
}

/* A line is "START-END MODE OFFSET MAJOR:MINOR INODE PATH". */
bool maps_next(struct maps *maps, struct map *map)
{
	char *at;

	if (getline(&maps->line, &maps->size, maps->file) <= 0)
		return false;
	at = maps->line;
	at[strcspn(at, "\n")] = '\0';
	*map = (struct map){ .start = take_number(&at, 16) };
	map->end = take_number(&at, 16);
	if (strlen(at) < strlen("rwxs"))
		return false;
	map->readable = *at++ == 'r';
	map->writable = *at++ == 'w';
	map->executable = *at++ == 'x';
	map->shared = *at++ == 's';
	map->offset = take_number(&at, 16);
	map->id.major = take_number(&at, 16);
	map->id.minor = take_number(&at, 16);
	map->id.inode = take_number(&at, 10);
	at += strspn(at, " ");
	path_drop_deleted(at);
	map->path = at;
	return true;
}

static int open_by(enum map_route route, const struct map *map, u32 pid, const struct fs_root *root)
{
	char link[80];

	if (route == MAP_BY_PATH)
		return fs_root_open_regular(root, map->path);
	if (route == MAP_BY_RANGE)
		snprintf(link, sizeof(link), "/proc/%u/map_files/%llx-%llx", pid, map->start,
			 map->end);
	else
		snprintf(link, sizeof(link), "/proc/%u/exe", pid);
	return pid ? open_regular(link) : -1;
}

int map_open_file(const struct map *map, u32 pid, const struct fs_root *root, map_check_fn is_same,
		  const void *data)
{
	for (enum map_route route = MAP_BY_RANGE; route <= MAP_BY_PROGRAM; route++) {
		int fd = open_by(route, map, pid, root);

		if (fd < 0)
			continue;
		if (is_same(data, fd, route))
			return fd;
		close(fd);
	}
	return -1;
}
