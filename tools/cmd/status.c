// SPDX-License-Identifier: GPL-2.0
#include "cmd/cmd.h"
#include "output/status.h"

static int run_status(struct options *options)
{
	struct module module;
	int err = module_open(&module);

	err = err ?: status_print(&module, out_stdout(), options->output.format);
	module_close(&module);
	return err;
}

const struct subcommand cmd_status = {
	.name = "status",
	.arguments = "[FLAG...]",
	.purpose = "Show the running traces, with their counts, I/O in flight and hooks",
	.examples = "  iotracectl status\n",
	.groups = GROUP_FORMAT,
	.run = run_status,
};
