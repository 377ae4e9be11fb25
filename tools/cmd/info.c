// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "cmd/cmd.h"
#include "output/info.h"

static int run_info(struct options *options)
{
	if (!options->words.count)
		return fail_usage("'info' needs a recording; the usage is 'iotracectl info FILE'");
	return info_print(options->words.items[0], options->output.format, options->check);
}

const struct subcommand cmd_info = {
	.name = "info",
	.arguments = "FILE [FLAG...]",
	.purpose = "Say where, when and how a recording was made, or check it",
	.examples = "  iotracectl info night.iot\n"
		    "  iotracectl info night.iot --check\n",
	.groups = GROUP_FORMAT | GROUP_INFO,
	.max_words = 1,
	.run = run_info,
};
