// SPDX-License-Identifier: GPL-2.0
#include "capture/devices.h"

/* Deeper than any real stack of devices. */
#define LAYERS_MAX 16

struct survey {
	const struct trace_info *info;
	struct record_device *device;
	unsigned int layers;
};

bool trace_has_disk(const struct trace_info *info, u32 dev, int partition)
{
	for (size_t i = 0; i < info->nr_disks; i++) {
		int number = (int)(info->disks[i] >> 32);

		if ((u32)info->disks[i] == dev &&
		    (!number || number == partition || partition == ANY_PARTITION))
			return true;
	}
	return info->flags & IOTRACE_F_ALL_DISKS;
}

static int survey_lower(void *data, const struct lower_device *lower)
{
	struct survey *survey = data;
	struct record_device *device = survey->device;

	device->flags |= DEVICE_STACKED;
	if (trace_has_disk(survey->info, lower->dev, (int)lower->partition) &&
	    device->nr_lower < DEVICE_LOWER_MAX)
		device->lower[device->nr_lower++] = *lower;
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
