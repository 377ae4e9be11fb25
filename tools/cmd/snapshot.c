// SPDX-License-Identifier: GPL-2.0
#include "cmd/cmd.h"
#include "watch/watch.h"

static int run_snapshot(struct options *options)
{
	struct module module;
	int err = module_open(&module);

	err = err ?: watch_snapshot(&module, options->words.count ? options->words.items[0] : NULL);
	module_close(&module);
	return err;
}

const struct subcommand cmd_snapshot = {
	.name = "snapshot",
	.arguments = "[TEXT]",
	.purpose = "Make every running watch save the recent past as an incident",
	.examples = "  iotracectl snapshot 'checkout feels slow'\n",
	.max_words = 1,
	.run = run_snapshot,
};
