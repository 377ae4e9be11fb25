// SPDX-License-Identifier: GPL-2.0
#include "watch/watch.h"

#include "base/error.h"
#include "cmd/cmd.h"

static int run_watch(struct options *options)
{
	if (!options->words.count)
		return fail_usage("'watch' needs a folder; the usage is 'iotracectl watch DIR'");
	options->watch.folder = options->words.items[0];
	options->trace.stack |= options->filter.frames.count && !options->trace.lua_stack &&
				!options->trace.python_stack;
	return watch_run(&options->watch, &options->trace);
}

const struct subcommand cmd_watch = {
	.name = "watch",
	.arguments = "DIR [FLAG...] [-- COMMAND [ARG...]]",
	.purpose = "Watch for months, and save each stall with its past as an incident in DIR",
	.examples =
		"  iotracectl watch /var/lib/iotrace\n"
		"  iotracectl watch /var/lib/iotrace --comm postgres --slow 200ms --stack\n"
		"  iotracectl watch /var/lib/iotrace --on error --exec /usr/local/bin/page-me\n",
	.groups = GROUP_FILTER | GROUP_LIVE | GROUP_WATCH | GROUP_STRICT,
	.max_words = 1,
	.run = run_watch,
};
