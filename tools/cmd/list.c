// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "cmd/cmd.h"
#include "output/list/list.h"

static int list_in_elf(const struct options *options, const struct list_kind *kind)
{
	size_t glob_at = options->process ? 1 : 2;
	char *const *words = options->words.items;
	struct listing listing = { .out = out_stdout(), .format = options->output.format };

	if (options->words.count < glob_at)
		return fail_usage("'list %s' needs a FILE or --pid PID", words[0]);
	if (options->words.count > glob_at + 1)
		return fail_usage("'list %s' takes a FILE or --pid PID, and not both", words[0]);
	listing.glob = options->words.count > glob_at ? words[glob_at] : NULL;
	return list_elf(&listing, kind, options->process, options->process ? NULL : words[1]);
}

static int run_list(struct options *options)
{
	const char *word = options->words.count ? options->words.items[0] : NULL;

	if (!word)
		return fail_usage("'list' needs to know what to list: disks, usdt or funcs");
	if (!strcmp(word, "usdt"))
		return list_in_elf(options, &list_usdt);
	if (!strcmp(word, "funcs"))
		return list_in_elf(options, &list_funcs);
	if (strcmp(word, "disks") != 0)
		return fail_usage("cannot list '%s'; try disks, usdt or funcs", word);
	if (options->words.count > 1 || options->process)
		return fail_usage("'list disks' takes no FILE, GLOB or --pid; leave that out");
	return list_disks(out_stdout(), options->output.format);
}

static const char *list_word(size_t index)
{
	return CHOICE(index, "disks", "usdt", "funcs");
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
	.first_word = list_word,
	.run = run_list,
};
