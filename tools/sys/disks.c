// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/iotrace.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "sys/disks.h"
#include "sys/loop.h"

/* Reads the number of the device @name in the sysfs folder @folder. */
static bool read_dev(const char *folder, const char *name, u32 *dev)
{
	char line[32], *minor_at = line;
	u64 major, minor;

	if (!read_line(line, sizeof(line), "%s/%s/dev", folder, name) ||
	    !parse_u64(strsep(&minor_at, ":"), &major) || !minor_at || !parse_u64(minor_at, &minor))
		return false;
	*dev = IOTRACE_DEV(major, minor);
	return true;
}

bool disk_number(const char *name, u32 *dev)
{
	return read_dev("/sys/class/block", name, dev);
}

bool disk_read(struct disk *disk, const char *name)
{
	char line[64], path[PATH_MAX];
	u64 sectors = 0;

	if (!read_dev("/sys/block", name, &disk->dev))
		return false;
	snprintf(disk->name, sizeof(disk->name), "%.*s", (int)sizeof(disk->name) - 1, name);
	if (read_line(line, sizeof(line), "/sys/block/%s/size", name))
		parse_u64(line, &sectors);
	disk->bytes = sectors * 512;
	memset(disk->alias, 0, sizeof(disk->alias));
	if (!strncmp(name, "dm-", 3))
		read_line(disk->alias, sizeof(disk->alias), "/sys/block/%s/dm/name", name);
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

int disks_name_traceable(const struct disks *disks, struct strings *names)
{
	int err = 0;

	for (size_t i = 0; i < disks->count && !err; i++)
		if (disks->items[i].bytes)
			err = strings_add(names, "%s", disk_label(&disks->items[i]));
	return err;
}

/* Fills in what @folder, a disk's or a partition's in sysfs, stands for. */
static bool read_place(const char *folder, struct disk_part *place)
{
	char line[32], path[PATH_MAX];
	u64 number = 0;

	*place = (struct disk_part){ 0 };
	if (!realpath(folder, path))
		return false;
	if (read_line(line, sizeof(line), "%s/partition", path) && parse_u64(line, &number))
		*strrchr(path, '/') = '\0';
	place->partition = number;
	snprintf(place->name, sizeof(place->name), "%.*s", (int)sizeof(place->name) - 1,
		 basename(path));
	read_dev(path, ".", &place->dev);
	return true;
}

bool disk_locate(u32 dev, struct disk_part *part)
{
	char folder[64];

	snprintf(folder, sizeof(folder), "/sys/dev/block/%u:%u", IOTRACE_DEV_MAJOR(dev),
		 IOTRACE_DEV_MINOR(dev));
	return read_place(folder, part);
}

/* Calls @each on the path of every entry of @folder that matches @glob. */
static int each_entry(const char *folder, const char *glob,
		      int (*each)(void *data, const char *path), void *data)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, NULL, versionsort), err = 0;
	char path[PATH_MAX];

	for (int i = 0; i < count; i++) {
		snprintf(path, sizeof(path), "%s/%s", folder, entries[i]->d_name);
		if (!err && !fnmatch(glob, entries[i]->d_name, FNM_PERIOD))
			err = each(data, path);
		free(entries[i]);
	}
	if (count >= 0)
		free(entries);
	return err;
}

struct visitor {
	int (*lower)(void *data, const struct disk_part *lower);
	int (*partition)(void *data, const char *partition);
	void *data;
};

static int visit_place(void *data, const char *path)
{
	struct visitor *visitor = data;
	struct disk_part place;

	if (!read_place(path, &place))
		return 0;
	if (visitor->lower)
		return visitor->lower(visitor->data, &place);
	if (visitor->partition && place.partition)
		return visitor->partition(visitor->data, basename(path));
	return 0;
}

static int visit_backing(const char *name, struct visitor *visitor)
{
	struct disk_part lower;

	return disk_locate(loop_lower(name), &lower) ? visitor->lower(visitor->data, &lower) : 0;
}

int disk_each_lower(const char *name, int (*each)(void *data, const struct disk_part *lower),
		    void *data)
{
	struct visitor visitor = { .lower = each, .data = data };
	const char *namespace = strrchr(name, 'n');
	char text[PATH_MAX];

	if (!strncmp(name, "loop", 4))
		return visit_backing(name, &visitor);
	/* Only their names tie the paths of nvme0n1 to it: nvme0c0n1, nvme0c1n1. */
	if (!fnmatch("nvme[0-9]*n[0-9]*", name, 0) && !strchr(name, 'c')) {
		snprintf(text, sizeof(text), "%.*sc*[0-9]%s", (int)(namespace - name), name,
			 namespace);
		return each_entry("/sys/block", text, visit_place, &visitor);
	}
	snprintf(text, sizeof(text), "/sys/block/%s/slaves", name);
	return each_entry(text, "*", visit_place, &visitor);
}

int disk_each_partition(const char *name, int (*each)(void *data, const char *partition),
			void *data)
{
	struct visitor visitor = { .partition = each, .data = data };
	char folder[PATH_MAX], glob[IOTRACE_DISK_NAME_SIZE + 1];

	snprintf(folder, sizeof(folder), "/sys/block/%s", name);
	snprintf(glob, sizeof(glob), "%s*", name);
	return each_entry(folder, glob, visit_place, &visitor);
}

bool disk_read_load(const char *name, struct disk_load *load)
{
	enum {
		READS,
		READ_MERGES,
		READ_SECTORS,
		WRITES = 4,
		WRITE_MERGES,
		WRITE_SECTORS,
		IN_FLIGHT = 8,
		DISCARDS = 11,
		DISCARD_MERGES,
		COLUMNS
	};
	char line[512], *at = line;
	u64 stat[COLUMNS];

	*load = (struct disk_load){ 0 };
	if (!read_line(line, sizeof(line), "/sys/block/%s/stat", name))
		return false;
	for (size_t i = 0; i < COLUMNS; i++)
		stat[i] = strtoull(at, &at, 10);
	load->in_flight = stat[IN_FLIGHT];
	load->ios = stat[READS] + stat[WRITES];
	load->sectors = stat[READ_SECTORS] + stat[WRITE_SECTORS];
	load->left = load->ios + stat[READ_MERGES] + stat[WRITE_MERGES] + stat[DISCARDS] +
		     stat[DISCARD_MERGES];
	return true;
}

u64 disk_count_in_driver(const struct disk *disk)
{
	char line[64], *at;
	u64 reads;

	if (!read_line(line, sizeof(line), "/sys/block/%s/inflight", disk->name))
		return 0;
	reads = strtoull(line, &at, 10);
	return reads + strtoull(at, NULL, 10);
}

static bool disk_says(const struct disk *disk, const char *attribute, const char *value)
{
	char line[128];

	return read_line(line, sizeof(line), "/sys/block/%s/%s", disk->name, attribute) &&
	       strstr(line, value);
}

/*
 * Device-mapper used to count whatever iostats said, and to leave that at 0. It began to heed the
 * setting during version 4.48 of its interface, so only an earlier one is sure to count.
 */
static bool mapper_always_counts(void)
{
	struct dm_ioctl request = { .version = { DM_VERSION_MAJOR }, .data_size = sizeof(request) };
	int control = open("/dev/" DM_DIR "/" DM_CONTROL_NODE, O_RDONLY | O_CLOEXEC);
	bool is_early;

	if (control < 0)
		return false;
	is_early = !ioctl(control, DM_VERSION, &request) && request.version[1] < 48;
	close(control);
	return is_early;
}

bool disk_keeps_counts(const struct disk *disk)
{
	if (!disk_says(disk, "queue/iostats", "0"))
		return true;
	if (disk->has_requests)
		return false;
	if (!strncmp(disk->name, "dm-", 3))
		return mapper_always_counts();
	/* The rest count whatever it says, as bcache does, or hold no I/O, as a RAM disk. */
	return strncmp(disk->name, "md", 2) != 0 && strncmp(disk->name, "nvme", 4) != 0;
}

bool disk_is_suspended(const struct disk *disk)
{
	return *disk->alias && disk_says(disk, "dm/suspended", "1");
}

bool disk_has_scheduler(const struct disk *disk)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/block/%s/queue/iosched", disk->name);
	return !access(path, F_OK);
}
