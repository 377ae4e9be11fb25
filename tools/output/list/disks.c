// SPDX-License-Identifier: GPL-2.0
#include "event/context.h"
#include "output/list/list.h"
#include "sys/disks.h"

struct details {
	char model[128];
	char schedulers[128];
	const char *scheduler; /* in use, or NULL */
	struct strings partitions, lower;
};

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

static void disk_text(struct out *out, const struct disk *disk, const struct details *details)
{
	const char *name = *disk->alias ? disk->alias : details->model;

	out_text(out, disk->name, 12);
	out_printf(out, " %3u:%-5u %10s  ", IOTRACE_DEV_MAJOR(disk->dev),
		   IOTRACE_DEV_MINOR(disk->dev), size_text(disk->bytes).text);
	out_text(out, details->scheduler ?: "-", 12);
	out_string(out, " ");
	out_text(out, *name ? name : "-",
		 details->lower.count || details->partitions.count ? 20 : 0);
	list_names(out, " on ", &details->lower);
	list_names(out, details->lower.count ? "; holds " : " holds ", &details->partitions);
	out_string(out, "\n");
}

int list_disks(struct out *out, enum format format)
{
	struct disks disks;
	int err = disks_init(&disks);

	if (err)
		return err;
	if (format == FORMAT_TEXT)
		out_string(
			out,
			"DISK           ID            SIZE  SCHEDULER    NAME                 STACKING\n");
	for (size_t i = 0; i < disks.count && !err; i++) {
		struct details details = { 0 };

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
	disks_deinit(&disks);
	return err;
}
