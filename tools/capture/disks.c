// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "capture/disks.h"
#include "trace/filter.h"
#include "util/error.h"
#include "util/units.h"

/* False for a path of a multipath NVMe namespace, which has no device number to show. */
static bool disk_read(struct disk *disk, const char *name)
{
	char line[64], path[PATH_MAX];
	u64 sectors = 0;

	if (!read_line(line, sizeof(line), "/sys/block/%s/dev", name) ||
	    !parse_dev(line, &disk->dev))
		return false;
	snprintf(disk->name, sizeof(disk->name), "%.*s", (int)sizeof(disk->name) - 1, name);
	if (read_line(line, sizeof(line), "/sys/block/%s/size", name))
		parse_u64(line, &sectors);
	disk->bytes = sectors * 512;
	snprintf(path, sizeof(path), "/sys/block/%s/mq", name);
	disk->has_requests = !access(path, F_OK);
	return true;
}

int disks_init(struct disks *disks)
{
	struct dirent **entries;
	int count = scandir("/sys/block", &entries, NULL, versionsort);

	*disks = (struct disks){ 0 };
	if (count < 0)
		return fail("cannot read /sys/block: %m; mount sysfs on /sys");
	disks->items = calloc(count + 1, sizeof(*disks->items));
	for (int i = 0; i < count; i++) {
		if (disks->items && disk_read(&disks->items[disks->count], entries[i]->d_name))
			disks->count++;
		free(entries[i]);
	}
	free(entries);
	return disks->items ? 0 : fail_memory();
}

void disks_deinit(struct disks *disks)
{
	free(disks->items);
}

const struct disk *disks_find(const struct disks *disks, u32 dev)
{
	for (size_t i = 0; i < disks->count; i++)
		if (disks->items[i].dev == dev)
			return &disks->items[i];
	return NULL;
}

static u32 dev_of(dev_t dev)
{
	return IOTRACE_DEV(major(dev), minor(dev));
}

/* @by_path is set if @typed is a file, and so means the device that it lies on. */
static bool find_dev(const char *typed, u32 *dev, bool *by_path)
{
	const char *name = strncmp(typed, "/dev/", 5) ? typed : typed + 5;
	struct stat st;
	bool exists = !stat(typed, &st);
	char line[32];

	*by_path = false;
	if (parse_dev(typed, dev))
		return true;
	if (exists && S_ISBLK(st.st_mode) && strchr(typed, '/')) {
		*dev = dev_of(st.st_rdev);
		return true;
	}
	if (!strchr(name, '/') && read_line(line, sizeof(line), "/sys/class/block/%s/dev", name))
		return parse_dev(line, dev);
	/* A bare word is a disk's name, even if a file here happens to have it. */
	if (!exists || !(strchr(typed, '/') || typed[0] == '.') ||
	    !(S_ISREG(st.st_mode) || S_ISDIR(st.st_mode)))
		return false;
	*dev = dev_of(st.st_dev);
	*by_path = true;
	return true;
}

int disks_name_traceable(const struct disks *disks, struct strings *names)
{
	int err = 0;

	for (size_t i = 0; i < disks->count && !err; i++)
		if (disks->items[i].has_requests && disks->items[i].bytes)
			err = strings_add(names, "%s", disks->items[i].name);
	return err;
}

static int refuse(const struct disks *disks, const char *typed, const char *before,
		  const char *after)
{
	struct strings names = { 0 };
	int err = disks_name_traceable(disks, &names);

	err = err   ?:
		      fail("%s'%s'%s; this machine has %s", before, typed, after,
			   strings_summary(&names));
	strings_deinit(&names);
	return err;
}

static const struct disk *find_whole_disk(const struct disks *disks, u32 partition)
{
	char line[32];
	u32 dev;

	if (!read_line(line, sizeof(line), "/sys/dev/block/%u:%u/../dev",
		       IOTRACE_DEV_MAJOR(partition), IOTRACE_DEV_MINOR(partition)))
		return NULL;
	return parse_dev(line, &dev) ? disks_find(disks, dev) : NULL;
}

int disks_resolve(const struct disks *disks, const char *typed, const struct disk **disk)
{
	const struct disk *whole;
	bool by_path;
	u32 dev;

	if (!find_dev(typed, &dev, &by_path))
		return refuse(disks, typed, "no disk ", "");
	*disk = disks_find(disks, dev);
	whole = *disk ?: find_whole_disk(disks, dev);
	if (!whole)
		return refuse(disks, typed, by_path ? "" : "no disk ",
			      by_path ? " is on a file system that names no single disk" : "");
	if (!whole->has_requests)
		return fail(
			"'%s' is %sa device with no requests of its own; trace the disks beneath it, which lsblk shows, or --disk all",
			typed, by_path ? "on " : "");
	if (!*disk)
		return fail(
			"'%s' is %sa partition, and only whole disks can be traced; use --disk %s",
			typed, by_path ? "on " : "", whole->name);
	if (by_path)
		say("%s is on %s", typed, whole->name);
	return 0;
}
