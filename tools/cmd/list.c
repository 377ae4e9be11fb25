// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "capture/disks.h"
#include "cmd/cmd.h"
#include "cmd/list.h"
#include "elf/target.h"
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

void list_begin_row(struct listing *listing, const struct elf_file *file, const char *heading)
{
	if (listing->format == FORMAT_TEXT && file != listing->last_file) {
		out_string(listing->out, listing->rows ? "\n# " : "# ");
		out_text(listing->out, file->name, 0);
		out_printf(listing->out, "\n%s", heading);
	}
	listing->last_file = file;
	listing->rows++;
}

void list_json_address(struct json *json, const char *key, u64 address)
{
	char text[24];

	snprintf(text, sizeof(text), "0x%llx", address);
	json_string(json, key, text);
}

struct kind {
	const char *word;
	const char *noun;
	int (*list)(struct listing *listing, struct elf_file *file);
};

static const struct kind kinds[] = {
	{ "usdt", "USDT probe", list_usdt_in },
	{ "funcs", "function", list_funcs_in },
};

/* One damaged library does not hide the others. */
static int list_process(struct listing *listing, const struct kind *kind, struct elf_target *target)
{
	int err = elf_target_load(target);

	if (err)
		return err;
	for (size_t i = 0; i < target->count; i++)
		if (kind->list(listing, target->files[i]))
			say("%s", error_text());
	if (target->missed.count)
		say("left out %s, which cannot be read; a deleted file needs root",
		    strings_summary(&target->missed));
	return 0;
}

/* Having nothing to list is no failure, but a glob that matches nothing is. */
static int report_no_rows(const struct listing *listing, const struct kind *kind,
			  const char *subject)
{
	bool near = listing->near.count;
	const char *hint = listing->hint ?: "see the errors above";

	if (listing->glob)
		return fail("no %s in %s matches '%s'; %s%s%s%s", kind->noun, subject,
			    listing->glob, near ? "near names are " : "",
			    near ? strings_summary(&listing->near) : "", near ? "; " : "", hint);
	say("no %s in %s; %s", kind->noun, subject, hint);
	return 0;
}

static int list_elf(const struct options *options, const struct kind *kind)
{
	struct listing listing = { .out = out_stdout(), .format = options->format };
	size_t glob_at = options->process ? 1 : 2;
	char *const *words = options->words.items;
	char subject[PATH_MAX];
	struct elf_target target;
	struct elf_file *file;
	int err;

	if (options->words.count < glob_at)
		return fail_usage("'list %s' needs a FILE or --pid PID", kind->word);
	if (options->words.count > glob_at + 1)
		return fail_usage("'list %s' takes a FILE or --pid PID, and not both", kind->word);
	listing.glob = options->words.count > glob_at ? words[glob_at] : NULL;

	err = elf_target_init(&target, options->process, NULL);
	if (!err && options->process) {
		snprintf(subject, sizeof(subject), "process %u", options->process);
		err = list_process(&listing, kind, &target);
	} else if (!err) {
		snprintf(subject, sizeof(subject), "'%s'", words[1]);
		err = elf_target_find(&target, words[1], &file) ?: kind->list(&listing, file);
	}
	if (!err && !listing.rows)
		err = report_no_rows(&listing, kind, subject);
	strings_deinit(&listing.near);
	elf_target_deinit(&target);
	return err;
}

static int run_list(struct options *options)
{
	if (!options->words.count)
		return fail_usage("'list' needs to know what to list: disks, usdt or funcs");
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(options->words.items[0], kinds[i].word))
			return list_elf(options, &kinds[i]);
	if (strcmp(options->words.items[0], "disks") != 0)
		return fail_usage("cannot list '%s'; try disks, usdt or funcs",
				  options->words.items[0]);
	if (options->words.count > 1 || options->process)
		return fail_usage("'list disks' takes no FILE, GLOB or --pid; leave that out");
	return list_disks(out_stdout(), options->format);
}

const struct subcommand cmd_list = {
	.name = "list",
	.arguments = "disks | usdt|funcs (FILE | --pid PID) [GLOB]",
	.purpose = "Show the disks, USDT probes or functions that can be traced",
	.examples = "  iotracectl list disks\n"
		    "  iotracectl list usdt --pid 4211 'postgresql:wal*'\n"
		    "  iotracectl list funcs libsqlite3 'sqlite3_prepare*'\n",
	.groups = GROUP_FORMAT | GROUP_PROCESS,
	.max_words = 3,
	.run = run_list,
};
