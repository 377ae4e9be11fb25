// SPDX-License-Identifier: GPL-2.0
#include "capture/disks.h"
#include "cmd/cmd.h"
#include "util/error.h"
#include "util/json.h"

struct details {
	char model[128];
	char schedulers[128];
	const char *scheduler; /* in use, or NULL */
};

static void read_details(struct details *details, const struct disk *disk)
{
	char *chosen;

	read_line(details->model, sizeof(details->model), "/sys/block/%s/device/model", disk->name);
	read_line(details->schedulers, sizeof(details->schedulers), "/sys/block/%s/queue/scheduler",
		  disk->name);
	chosen = strchr(details->schedulers, '[');
	chosen = chosen ? chosen + 1 : details->schedulers;
	chosen[strcspn(chosen, "]")] = '\0';
	details->scheduler = disk->has_requests && *chosen ? chosen : NULL;
}

static void disk_json(struct out *out, const struct disk *disk, const struct details *details)
{
	struct json json = json_begin_line(out, "disk");

	json_string(&json, "disk", disk->name);
	json_u64(&json, "major", IOTRACE_DEV_MAJOR(disk->dev));
	json_u64(&json, "minor", IOTRACE_DEV_MINOR(disk->dev));
	json_u64(&json, "bytes", disk->bytes);
	json_bool(&json, "traceable", disk->has_requests);
	json_string(&json, "scheduler", details->scheduler);
	json_string(&json, "model", *details->model ? details->model : NULL);
	json_end_line(&json);
}

static void disk_text(struct out *out, const struct disk *disk, const struct details *details)
{
	out_text(out, disk->name, 12);
	out_printf(out, " %3u:%-5u %10s  %-9s  ", IOTRACE_DEV_MAJOR(disk->dev),
		   IOTRACE_DEV_MINOR(disk->dev), size_text(disk->bytes).text,
		   disk->has_requests ? "yes" : "no");
	out_text(out, details->scheduler ?: "-", 12);
	out_string(out, " ");
	out_text(out, *details->model ? details->model : "-", 0);
	out_string(out, "\n");
}

static int list_disks(struct out *out, enum format format)
{
	struct details details;
	struct disks disks;
	int err = disks_init(&disks);

	if (err)
		return err;
	if (format == FORMAT_TEXT)
		out_string(out,
			   "DISK           ID            SIZE  TRACEABLE  SCHEDULER    MODEL\n");
	for (size_t i = 0; i < disks.count; i++) {
		/* Such as a loop device that is not in use. */
		if (!disks.items[i].bytes)
			continue;
		read_details(&details, &disks.items[i]);
		if (format == FORMAT_JSON)
			disk_json(out, &disks.items[i], &details);
		else
			disk_text(out, &disks.items[i], &details);
	}
	disks_deinit(&disks);
	return 0;
}

static int run_list(struct options *options)
{
	if (!options->words.count)
		return fail_usage("'list' needs to know what to list; try 'iotracectl list disks'");
	if (strcmp(options->words.items[0], "disks") != 0)
		return fail_usage("cannot list '%s'; try 'iotracectl list disks'",
				  options->words.items[0]);
	return list_disks(out_stdout(), options->format);
}

const struct subcommand cmd_list = {
	.name = "list",
	.arguments = "disks",
	.purpose = "Show the disks, and which can be traced",
	.examples = "  iotracectl list disks\n",
	.groups = GROUP_FORMAT,
	.max_words = 1,
	.run = run_list,
};
