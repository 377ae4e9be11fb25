// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "base/array.h"
#include "capture/paths.h"
#include "sys/mounts.h"

struct mounted {
	u32 dev;
	char *root;
	char *point;
};

static void mounted_deinit(struct mounted *mount)
{
	free(mount->root);
	free(mount->point);
}

static const char *without_lone_slash(const char *path)
{
	return strcmp(path, "/") ? path : "";
}

static int paths_add(void *data, const struct mount_entry *entry)
{
	struct paths *paths = data;
	struct mounted mount = { .dev = entry->dev };
	int err;

	/* The others, such as tmpfs, cause no I/O under their own number. */
	if (!IOTRACE_DEV_MAJOR(entry->dev) && *entry->source != '/')
		return 0;
	mount.root = strdup(without_lone_slash(entry->root));
	mount.point = strdup(without_lone_slash(entry->point));
	err = mount.root && mount.point ?
		      array_add(&paths->mounts, &paths->count, &mount, sizeof(mount)) :
		      fail_memory();
	if (err)
		mounted_deinit(&mount);
	return err;
}

/* Drops the first @old mounts where their device is mounted now. */
static void paths_prune(struct paths *paths, size_t old)
{
	size_t kept = 0;

	for (size_t i = 0; i < paths->count; i++) {
		bool replaced = false;

		for (size_t now = old; i < old && now < paths->count && !replaced; now++)
			replaced = paths->mounts[now].dev == paths->mounts[i].dev;
		if (replaced)
			mounted_deinit(&paths->mounts[i]);
		else
			paths->mounts[kept++] = paths->mounts[i];
	}
	paths->count = kept;
}

int paths_refresh(struct paths *paths)
{
	u64 known = paths->generation;
	size_t old = paths->count;
	int err = mounts_refresh(&paths->generation);

	if (err || paths->generation == known)
		return err;
	err = mounts_each(paths_add, paths);
	paths_prune(paths, old);
	return err;
}

void paths_deinit(struct paths *paths)
{
	for (size_t i = 0; i < paths->count; i++)
		mounted_deinit(&paths->mounts[i]);
	free(paths->mounts);
}

void paths_resolve(const struct paths *paths, const struct iotrace_rec_file *file,
		   char to[FILE_PATH_MAX + 1])
{
	const struct mounted *best = NULL;

	/* The mount that shows most of the file system is its own; the others are binds. */
	for (size_t i = 0; i < paths->count; i++) {
		const struct mounted *mount = &paths->mounts[i];
		size_t len = mount->dev == file->dev ? strlen(mount->root) : SIZE_MAX;

		if (len != SIZE_MAX && !strncmp(file->path, mount->root, len) &&
		    (!file->path[len] || file->path[len] == '/') &&
		    strlen(mount->point) < IOTRACE_FILE_PATH_SIZE &&
		    (!best || len < strlen(best->root)))
			best = mount;
	}
	if (!*file->path)
		*to = '\0';
	else if (best)
		snprintf(to, FILE_PATH_MAX + 1, "%s%s", best->point,
			 file->path + strlen(best->root));
	else
		snprintf(to, FILE_PATH_MAX + 1, "[%u:%u]%s", IOTRACE_DEV_MAJOR(file->dev),
			 IOTRACE_DEV_MINOR(file->dev), file->path);
}
