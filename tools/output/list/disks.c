// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>

#include "base/array.h"
#include "event/context.h"
#include "output/list/list.h"
#include "sys/disks.h"
#include "sys/mounts.h"

/* Text leaves out the rest, since a machine with containers has hundreds. */
#define MOUNTS_SHOWN 4

/* Oldest first. */
struct mounted {
	struct strings points;
	struct disk_part *places; /* one for each point */
	size_t count;
};

struct details {
	char model[128];
	char schedulers[128];
	const char *scheduler; /* in use, or NULL */
	struct strings partitions, lower;
	const struct mounted *mounted; /* of all disks */
};

static int add_mount(void *data, const struct mount_entry *mount)
{
	struct mounted *mounted = data;
	struct disk_part place;
	u32 dev = mount->dev;
	struct stat st;

	/* Btrfs, for one, has a number that is no disk's. */
	if (!IOTRACE_DEV_MAJOR(dev) && !strncmp(mount->source, "/dev/", 5) &&
	    !stat(mount->source, &st) && S_ISBLK(st.st_mode))
		dev = dev_of(st.st_rdev);
	if (!IOTRACE_DEV_MAJOR(dev) || !disk_locate(dev, &place))
		return 0;
	return strings_add(&mounted->points, "%s", mount->point) ?:
		       array_add(&mounted->places, &mounted->count, &place, sizeof(place));
}

static int add_partition(void *list, const char *name)
{
	return strings_add(list, "%s", name);
}

static int add_lower(void *list, const struct disk_part *lower)
{
	char name[PARTITION_NAME_SIZE];

	return strings_add(list, "%s",
			   partition_name(name, lower->name, lower->partition) ?: lower->name);
}

static int read_details(struct details *details, const struct disk *disk)
{
	char *chosen;

	read_line(details->model, sizeof(details->model), "/sys/block/%s/device/model", disk->name);
	read_line(details->schedulers, sizeof(details->schedulers), "/sys/block/%s/queue/scheduler",
		  disk->name);
	chosen = strchr(details->schedulers, '[');
	chosen = chosen ? chosen + 1 : details->schedulers;
	chosen[strcspn(chosen, "]")] = '\0';
	details->scheduler = disk->has_requests && *chosen ? chosen : NULL;
	return disk_each_partition(disk->name, add_partition, &details->partitions) ?:
		       disk_each_lower(disk->name, add_lower, &details->lower);
}

static void mounts_json(struct json *json, const struct disk *disk, const struct mounted *mounted)
{
	char name[PARTITION_NAME_SIZE];

	json_open(json, "mounts", '[');
	for (size_t i = 0; i < mounted->count; i++) {
		if (mounted->places[i].dev != disk->dev)
			continue;
		json_open(json, NULL, '{');
		json_string(json, "path", mounted->points.items[i]);
		json_string(json, "partition",
			    partition_name(name, disk->name, mounted->places[i].partition));
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void disk_json(struct out *out, const struct disk *disk, const struct details *details)
{
	struct json json = json_begin_line(out, "disk");

	json_string(&json, "disk", disk->name);
	json_u64(&json, "major", IOTRACE_DEV_MAJOR(disk->dev));
	json_u64(&json, "minor", IOTRACE_DEV_MINOR(disk->dev));
	json_u64(&json, "bytes", disk->bytes);
	json_string(&json, "disk_alias", *disk->alias ? disk->alias : NULL);
	json_bool(&json, "stacked", details->lower.count);
	json_strings(&json, "built_on", &details->lower);
	json_strings(&json, "partitions", &details->partitions);
	mounts_json(&json, disk, details->mounted);
	json_string(&json, "scheduler", details->scheduler);
	json_string(&json, "model", *details->model ? details->model : NULL);
	json_end_line(&json);
}

static void list_names(struct out *out, const char *before, const struct strings *names)
{
	for (size_t i = 0; i < names->count; i++) {
		out_string(out, i ? ", " : before);
		out_text(out, names->items[i], 0);
	}
}

static size_t count_mounts(const struct disk *disk, const struct mounted *mounted)
{
	size_t count = 0;

	for (size_t i = 0; i < mounted->count; i++)
		count += mounted->places[i].dev == disk->dev;
	return count;
}

static void mounts_text(struct out *out, const char *before, const struct disk *disk,
			const struct mounted *mounted)
{
	char name[PARTITION_NAME_SIZE];
	size_t found = 0;

	for (size_t i = 0; i < mounted->count; i++) {
		if (mounted->places[i].dev != disk->dev || ++found > MOUNTS_SHOWN)
			continue;
		out_string(out, found > 1 ? ", " : before);
		out_text(out, mounted->points.items[i], 0);
		if (!partition_name(name, disk->name, mounted->places[i].partition))
			continue;
		out_string(out, " (");
		out_text(out, name, 0);
		out_string(out, ")");
	}
	if (found > MOUNTS_SHOWN)
		out_printf(out, " and %zu more", found - MOUNTS_SHOWN);
}

static void disk_text(struct out *out, const struct disk *disk, const struct details *details)
{
	const char *name = *disk->alias ? disk->alias : details->model;
	bool has_parts = details->lower.count || details->partitions.count;

	out_text(out, disk->name, 12);
	out_printf(out, " %3u:%-5u %10s  ", IOTRACE_DEV_MAJOR(disk->dev),
		   IOTRACE_DEV_MINOR(disk->dev), size_text(disk->bytes).text);
	out_text(out, details->scheduler ?: "-", 12);
	out_string(out, " ");
	out_text(out, *name ? name : "-",
		 has_parts || count_mounts(disk, details->mounted) ? 20 : 0);
	list_names(out, " on ", &details->lower);
	list_names(out, details->lower.count ? "; holds " : " holds ", &details->partitions);
	mounts_text(out, has_parts ? "; mounted at " : " mounted at ", disk, details->mounted);
	out_string(out, "\n");
}

int list_disks(struct out *out, enum format format)
{
	struct mounted mounted = { 0 };
	struct disks disks;
	int err = disks_init(&disks);

	err = err ?: mounts_each(add_mount, &mounted);
	if (!err && format == FORMAT_TEXT)
		out_string(
			out,
			"DISK           ID            SIZE  SCHEDULER    NAME                 STACKING AND MOUNTS\n");
	for (size_t i = 0; i < disks.count && !err; i++) {
		struct details details = { .mounted = &mounted };

		/* Such as a loop device that is not in use. */
		if (!disks.items[i].bytes)
			continue;
		err = read_details(&details, &disks.items[i]);
		if (!err && format == FORMAT_JSON)
			disk_json(out, &disks.items[i], &details);
		else if (!err)
			disk_text(out, &disks.items[i], &details);
		strings_deinit(&details.partitions);
		strings_deinit(&details.lower);
	}
	strings_deinit(&mounted.points);
	free(mounted.places);
	disks_deinit(&disks);
	return err;
}
