// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>

#include "base/error.h"
#include "capture/devices.h"
#include "sys/mounts.h"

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

int devices_put(struct stream *stream, const struct trace_info *info, const struct disk *disk,
		u64 time_ns)
{
	struct iotrace_rec_disk named = { .dev = disk->dev };
	union record_space space;
	struct record_device *device = (void *)&space;

	named.rec = RECORD_HEADER(IOTRACE_REC_DISK, named, time_ns);
	memcpy(named.name, disk->name, strlen(disk->name));
	*device = (struct record_device){ .rec = RECORD_HEADER(RECORD_DEVICE, *device, time_ns),
					  .dev = disk->dev };
	memcpy(device->alias, disk->alias, strlen(disk->alias));
	disk_each_lower(disk->name, survey_lower, &(struct survey){ info, device, 0 });
	record_close(&device->rec, device->lower + device->nr_lower);
	return stream_put(stream, &named.rec) ?: stream_put(stream, &device->rec);
}

/* @by_path is set if @typed is a file, and so means the device that it lies on. */
static bool find_dev(const struct disks *disks, const char *typed, u32 *dev, bool *by_path)
{
	const char *name = strncmp(typed, "/dev/", 5) ? typed : typed + 5;
	struct stat st;
	bool exists = !stat(typed, &st);

	*by_path = false;
	if (parse_dev(typed, dev))
		return true;
	if (exists && S_ISBLK(st.st_mode) && strchr(typed, '/')) {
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
	/* A bare word is a disk's name, even if a file here happens to have it. */
	if (!exists || !(strchr(typed, '/') || typed[0] == '.') ||
	    !(S_ISREG(st.st_mode) || S_ISDIR(st.st_mode)))
		return false;
	*dev = dev_of(st.st_dev);
	if (!major(st.st_dev))
		*dev = mounts_disk_of(typed) ?: *dev;
	*by_path = true;
	return true;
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

int devices_resolve(const struct disks *disks, const char *typed, const struct disk **disk,
		    u8 *partition)
{
	char name[PARTITION_NAME_SIZE];
	struct disk_part place;
	bool by_path;
	u32 dev;

	if (!find_dev(disks, typed, &dev, &by_path))
		return refuse(disks, typed, "no disk ", "");
	*disk = disk_locate(dev, &place) ? disks_find(disks, place.dev) : NULL;
	if (!*disk)
		return refuse(disks, typed, by_path ? "" : "no disk ",
			      by_path ? " is on a file system that names no single disk" : "");
	*partition = place.partition;
	if (by_path)
		say("%s is on %s", typed,
		    partition_name(name, (*disk)->name, *partition) ?: disk_label(*disk));
	return 0;
}
