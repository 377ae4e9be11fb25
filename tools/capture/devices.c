// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/units.h"
#include "capture/devices.h"
#include "event/match.h"
#include "sys/file_disks.h"
#include "sys/mounts.h"
#include "sys/root.h"
#include "sys/tasks.h"

/* Deeper than any real stack of devices. */
#define LAYERS_MAX 16

_Static_assert(DM_NAME_LEN <= DEVICE_ALIAS_SIZE, "a DEVICE record holds any alias");

struct survey {
	const struct trace_info *info;
	struct record_device *device;
	unsigned int layers;
};

static int survey_lower(void *data, const struct disk_part *lower)
{
	struct survey *survey = data;
	struct record_device *device = survey->device;

	device->flags |= DEVICE_STACKED;
	if (trace_has_disk(survey->info, lower->dev, (int)lower->partition) &&
	    device->nr_lower < DEVICE_LOWER_MAX) {
		struct lower_device *listed = &device->lower[device->nr_lower++];

		listed->dev = lower->dev;
		listed->partition = lower->partition;
		memcpy(listed->name, lower->name, sizeof(listed->name));
	}
	if (survey->layers == LAYERS_MAX)
		return 0;
	survey->layers++;
	disk_each_lower(lower->name, survey_lower, survey);
	survey->layers--;
	return 0;
}

u32 disk_sequence(const char *name)
{
	char text[PATH_MAX];
	struct stat st;
	u64 sequence;

	if (read_line(text, sizeof(text), "/sys/block/%s/diskseq", name) &&
	    parse_u64(text, &sequence))
		return sequence;
	/* Sysfs does not soon give an inode's number out again. */
	snprintf(text, sizeof(text), "/sys/block/%s", name);
	return disks_have_sequences() || stat(text, &st) ? 0 : st.st_ino;
}

bool disks_have_sequences(void)
{
	static bool have;
	glob_t found;

	if (!have && !glob("/sys/block/*/diskseq", GLOB_NOSORT, NULL, &found)) {
		have = true;
		globfree(&found);
	}
	return have;
}

int devices_put_disk(struct stream *stream, u32 dev, u32 sequence, const char *name, u64 time_ns)
{
	struct iotrace_rec_disk named = { .dev = dev, .sequence = sequence };

	named.rec = RECORD_HEADER(IOTRACE_REC_DISK, named, time_ns);
	memcpy(named.name, name, strlen(name));
	return stream_put(stream, &named.rec);
}

int devices_put_facts(struct stream *stream, const struct trace_info *info, const struct disk *disk,
		      u64 time_ns)
{
	union record_space space;
	struct record_device *device = (void *)&space;

	*device = (struct record_device){ .rec = RECORD_HEADER(RECORD_DEVICE, *device, time_ns),
					  .dev = disk->dev };
	memcpy(device->alias, disk->alias, strlen(disk->alias));
	disk_each_lower(disk->name, survey_lower, &(struct survey){ info, device, 0 });
	record_close(&device->rec, device->lower + device->nr_lower);
	return stream_put(stream, &device->rec);
}

/* The number may have passed on since @disk was read, and the alias must go with the sequence. */
int devices_put(struct stream *stream, const struct trace_info *info, const struct disk *disk,
		u64 time_ns)
{
	u32 sequence = disk_sequence(disk->name);
	struct disk now;
	int err = devices_put_disk(stream, disk->dev, sequence, disk->name, time_ns);

	if (err || !disk_read(&now, disk->name) || now.dev != disk->dev ||
	    disk_sequence(disk->name) != sequence)
		return err;
	return devices_put_facts(stream, info, &now, time_ns);
}

static bool find_dev(const struct disks *disks, const char *typed, u32 *dev)
{
	const char *name = strncmp(typed, "/dev/", 5) ? typed : typed + 5;
	struct stat st;

	if (parse_dev(typed, dev))
		return true;
	if (!stat(typed, &st) && S_ISBLK(st.st_mode) && strchr(typed, '/')) {
		*dev = dev_of(st.st_rdev);
		return true;
	}
	if (!strchr(name, '/') && disk_number(name, dev))
		return true;
	for (size_t i = 0; i < disks->count; i++) {
		*dev = disks->items[i].dev;
		if (*disks->items[i].alias && !disk_match(typed, *dev, NULL, disks->items[i].alias))
			return true;
	}
	return false;
}

/* Returns 1 if @typed is no file. */
static int find_holders(const char *typed, struct file_disks *holders)
{
	const char *rest;
	u32 pid = tasks_root_in(typed, &rest);
	char path[PATH_MAX];
	struct stat st;

	/* A bare word is a disk's name, even if a file here happens to have it. */
	if (!(strchr(typed, '/') || typed[0] == '.') || stat(typed, &st) ||
	    !(S_ISREG(st.st_mode) || S_ISDIR(st.st_mode)))
		return 1;
	*holders = (struct file_disks){ .devs = { dev_of(st.st_dev) }, .count = 1 };
	if (major(st.st_dev))
		return 0;
	if (pid)
		path_follow(pid, rest, path);
	else if (!realpath(typed, path))
		return 1;
	return file_disks_find(pid, path, false, holders);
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

int devices_resolve(const struct disks *disks, const char *typed,
		    int (*each)(void *data, const struct disk *disk, u8 partition), void *data)
{
	struct file_disks found = { .count = 1 };
	bool by_path = !find_dev(disks, typed, found.devs);
	int err = by_path ? find_holders(typed, &found) : 0;
	char name[PARTITION_NAME_SIZE];
	struct strings names = { 0 };
	struct disk_part place;

	if (err > 0)
		return refuse(disks, typed, "no disk ", "");
	for (size_t i = 0; i < found.count && !err; i++) {
		const struct disk *disk =
			disk_locate(found.devs[i], &place) ? disks_find(disks, place.dev) : NULL;

		if (disk)
			err = strings_add(&names, "%s", partition_name(name, disk->name, place.partition) ?: disk_label(disk)) ?:
				      each(data, disk, place.partition);
	}
	if (!err && !names.count)
		err = refuse(disks, typed, by_path ? "" : "no disk ",
			     by_path ? " is on a file system that names no single disk" : "");
	if (!err && by_path)
		say("%s is on %s%s", typed, strings_summary(&names),
		    found.is_partial ? ", and on layers that cannot be found" : "");
	strings_deinit(&names);
	return err;
}
