// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "base/error.h"
#include "base/json.h"
#include "cmd/cmd.h"
#include "cmd/list.h"
#include "elf/target.h"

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
	struct listing listing = { .out = out_stdout(), .format = options->output.format };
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
	return list_disks(out_stdout(), options->output.format);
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
