// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "sys/mount_view.h"
#include "sys/mounts.h"
#include "sys/root.h"

/* Any user can make a namespace, and fill it. */
#define VIEW_BYTES_MAX (8U << 20)
#define ITEM_OVERHEAD  64

static char *copy_path(const char *path)
{
	return strdup(strcmp(path, "/") ? path : "");
}

/* Copies up to one of @ends that has no backslash before it, and returns what follows. */
static const char *take_word(const char *at, const char *ends, char to[PATH_MAX])
{
	size_t len = 0;

	for (; *at && !strchr(ends, *at); at++) {
		at += *at == '\\' && at[1];
		if (len < PATH_MAX - 1)
			to[len++] = *at;
	}
	to[len] = '\0';
	return at;
}

/* Adds the folders of each option @key. With @is_list, colons part them. */
static int add_layers(struct strings *layers, const char *options, const char *key, bool is_list)
{
	char word[PATH_MAX];
	int err = 0;

	for (const char *at = options; *at && !err; at += !!*at) {
		if (strncmp(at, key, strlen(key)) != 0) {
			at = take_word(at, ",", word);
			continue;
		}
		at += strlen(key) - 1;
		do {
			at = take_word(at + 1, is_list ? ",:" : ",", word);
			err = *word ? strings_add(layers, "%s", word) : 0;
		} while (*at == ':' && !err);
	}
	return err;
}

static int view_mount_read_layers(struct view_mount *mount, const char *options)
{
	int err = add_layers(&mount->layers, options, "upperdir=", false);

	mount->has_upper = mount->layers.count;
	err = err ?: add_layers(&mount->layers, options, "lowerdir=", true);
	return err ?: add_layers(&mount->layers, options, "lowerdir+=", false);
}

static void view_mount_deinit(struct view_mount *mount)
{
	free(mount->root);
	free(mount->point);
	free(mount->source);
	free(mount->type);
	strings_deinit(&mount->layers);
	strings_deinit(&mount->shown);
}

static int mount_view_add(void *data, const struct mount_entry *entry)
{
	struct view_mount mount = {
		.id = entry->id,
		.dev = entry->dev,
		.root = copy_path(entry->root),
		.point = copy_path(entry->point),
		.source = strdup(entry->source),
		.type = strdup(entry->type),
	};
	int err = mount.root && mount.point && mount.source && mount.type ? 0 : fail_memory();
	struct mount_view *view = data;

	/* fuse-overlayfs does not say where its layers are. */
	if (!err && !strcmp(entry->type, "overlay"))
		err = view_mount_read_layers(&mount, entry->options);
	err = err ?: array_add(&view->mounts, &view->count, &mount, sizeof(mount));
	if (err) {
		view_mount_deinit(&mount);
		return err;
	}
	view->bytes += sizeof(mount) + strlen(entry->point) + strlen(entry->source) +
		       2 * strlen(entry->options) +
		       (mount.layers.count + 2) * (strlen(entry->root) + 2 * ITEM_OVERHEAD);
	return view->pid && view->bytes > VIEW_BYTES_MAX;
}

int mount_view_read_file(struct mount_view *view, const char *path)
{
	int ret = mounts_each_in(path, mount_view_add, view);

	return ret < 0 ? ret : 0;
}

int mount_view_read(struct mount_view *view, u32 pid)
{
	char path[32] = "/proc/self/mountinfo";

	view->pid = pid;
	if (pid)
		snprintf(path, sizeof(path), "/proc/%u/mountinfo", pid);
	return mount_view_read_file(view, path);
}

void mount_view_deinit(struct mount_view *view)
{
	for (size_t i = 0; i < view->count; i++)
		view_mount_deinit(&view->mounts[i]);
	free(view->mounts);
	*view = (struct mount_view){ 0 };
}

/* An overlay's root has the times of its top layer. */
static bool is_top_layer(const struct mount_view *view, const struct view_mount *mount,
			 const char *layer)
{
	struct stat merged, top;
	char path[2 * PATH_MAX];

	snprintf(path, sizeof(path), "/proc/%u/root%s/", view->pid ?: (u32)getpid(), mount->point);
	return !stat(path, &merged) && !stat(layer, &top) && merged.st_dev != top.st_dev &&
	       !memcmp(&merged.st_ctim, &top.st_ctim, sizeof(top.st_ctim));
}

/*
 * A relative layer is relative to the folder in which the overlay was mounted. The kernel does not
 * keep that, but it is nearly always one above @near. Returns its length there, or -1.
 */
static int find_base(const struct mount_view *view, const struct view_mount *mount,
		     const char *near, size_t layer)
{
	char path[2 * PATH_MAX];

	for (int len = (int)strlen(near); len >= 0; len--) {
		if (near[len] != '/')
			continue;
		snprintf(path, sizeof(path), "%.*s/%s", len, near, mount->layers.items[layer]);
		if (layer ? !access(path, F_OK) : is_top_layer(view, mount, path))
			return len;
	}
	return -1;
}

struct point_search {
	u32 dev;
	char *point;
};

static int take_point(void *data, const struct mount_entry *entry)
{
	struct point_search *search = data;

	return entry->dev == search->dev && snprintf(search->point, PATH_MAX, "%s/", entry->point);
}

/* A container sees its overlay at its root, which is not where it was mounted. */
static void find_near(const struct view_mount *mount, size_t layer, char near[PATH_MAX])
{
	snprintf(near, PATH_MAX, "%s/", layer ? mount->layers.items[0] : mount->point);
	if (!layer)
		mounts_each_in("/proc/self/mountinfo", take_point,
			       &(struct point_search){ mount->dev, near });
}

void mount_view_settle(const struct mount_view *view, struct view_mount *mount)
{
	char near[PATH_MAX], path[2 * PATH_MAX];
	int base = -1;

	for (size_t i = 0; i < mount->layers.count; i++) {
		char **layer = &mount->layers.items[i], *real = NULL;

		if (**layer != '/' && base < 0) {
			find_near(mount, i, near);
			base = find_base(view, mount, near, i);
		}
		if (**layer == '/') {
			real = realpath(*layer, NULL);
		} else if (base >= 0) {
			snprintf(path, sizeof(path), "%.*s/%s", base, near, *layer);
			real = realpath(path, NULL);
		}
		if (real) {
			free(*layer);
			*layer = real;
		} else {
			**layer = '\0';
		}
	}
}

/* Of mounts at one point, the latest is on top. */
const struct view_mount *mount_view_holder(const struct mount_view *view, const char *path)
{
	const struct view_mount *holder = NULL;

	for (const struct view_mount *mount = view->mounts; mount < view->mounts + view->count;
	     mount++)
		if (path_under(path, mount->point) &&
		    (!holder || strlen(mount->point) >= strlen(holder->point)))
			holder = mount;
	return holder;
}

bool mount_view_each_path(const struct mount_view *view, const char *shown,
			  bool (*each)(void *data, const char *path), void *data)
{
	char path[2 * PATH_MAX];

	for (size_t at = 0; at < view->count; at++) {
		const struct view_mount *mount = &view->mounts[at];

		for (size_t i = 0; i < mount->shown.count; i++) {
			const char *rest = path_under(shown, mount->shown.items[i]);

			if (!rest)
				continue;
			snprintf(path, sizeof(path), "%s%s", mount->point, rest);
			if (mount_view_holder(view, path) == mount &&
			    each(data, *path ? path : "/"))
				return true;
		}
	}
	return false;
}
