// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <stdio.h>

#include "sys/disks.h"
#include "sys/file_disks.h"
#include "sys/mount_view.h"
#include "sys/mounts.h"
#include "sys/root.h"

static void file_disks_add(struct file_disks *disks, u32 dev)
{
	for (size_t i = 0; i < disks->count; i++)
		if (disks->devs[i] == dev)
			return;
	if (dev && disks->count < ARRAY_SIZE(disks->devs))
		disks->devs[disks->count++] = dev;
}

/* Btrfs names one device in the table of mounts, and all of them in sysfs. */
static void file_disks_add_btrfs(struct file_disks *disks, u32 named)
{
	glob_t found;
	u32 dev;

	if (glob("/sys/fs/btrfs/*/devices/*", 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *own = found.gl_pathv[i];

		if (!disk_number(basename(own), &dev) || dev != named)
			continue;
		for (size_t j = 0; j < found.gl_pathc; j++)
			if (!strncmp(found.gl_pathv[j], own, basename(own) - own) &&
			    disk_number(basename(found.gl_pathv[j]), &dev))
				file_disks_add(disks, dev);
	}
	globfree(&found);
}

static void file_disks_add_plain(struct file_disks *disks, const struct view_mount *mount)
{
	u32 dev = mount ? mount_disk(mount->dev, mount->source) : 0;

	file_disks_add(disks, dev);
	if (dev && !strcmp(mount->type, "btrfs"))
		file_disks_add_btrfs(disks, dev);
	disks->is_partial |= !mount || (!dev && *mount->source == '/');
}

static void file_disks_add_mount(struct file_disks *disks, const struct mount_view *ours,
				 const struct mount_view *view, struct view_mount *mount)
{
	if (!mount->layers.count)
		file_disks_add_plain(disks, mount);
	mount_view_settle(view, mount);
	for (size_t i = 0; i < mount->layers.count; i++)
		file_disks_add_plain(disks,
				     *mount->layers.items[i] ?
					     mount_view_holder(ours, mount->layers.items[i]) :
					     NULL);
}

int file_disks_find(u32 pid, const char *path, bool and_below, struct file_disks *disks)
{
	struct mount_view ours = { 0 }, view = { 0 };
	int err = mount_view_read(&ours, 0) ?: mount_view_read(&view, pid);
	const struct view_mount *holder = mount_view_holder(&view, path);

	*disks = (struct file_disks){ .is_partial = !holder };
	snprintf(disks->type, sizeof(disks->type), "%s", holder ? holder->type : "");
	for (size_t i = 0; holder && i < view.count && !err; i++)
		if (&view.mounts[i] == holder ||
		    (and_below && path_under(view.mounts[i].point, path)))
			file_disks_add_mount(disks, &ours, &view, &view.mounts[i]);
	mount_view_deinit(&view);
	mount_view_deinit(&ours);
	return err;
}
