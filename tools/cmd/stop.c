// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "capture/stop.h"
#include "cmd/cmd.h"
#include "output/status.h"

static int run_stop(struct options *options)
{
	const struct strings *words = &options->words;
	struct trace_info info;
	struct module module;
	u64 id = 0;
	int err;

	if (words->count && (!parse_u64(words->items[0], &id) || !id || id > UINT32_MAX))
		return fail_usage("'%s' is not a trace's ID; 'iotracectl status' lists them",
				  words->items[0]);
	err = module_open(&module);
	if (!err && !id)
		err = stop_find_detached(&module, &id);
	err = err ?: stop_trace(&module, id, &info);
	module_close(&module);
	if (err)
		return err;
	status_print_stopped(&info, options->output.format);
	if (!options->strict && !(info.flags & IOTRACE_F_STRICT))
		return 0;
	return has_loss(info.lost, &info.lacks) ? EXIT_LOST : 0;
}

const struct subcommand cmd_stop = {
	.name = "stop",
	.arguments = "[ID]",
	.purpose = "End a trace, and wait until its file is complete",
	.examples = "  iotracectl stop      # the only detached trace\n"
		    "  iotracectl stop 3\n",
	.groups = GROUP_FORMAT | GROUP_STRICT,
	.max_words = 1,
	.run = run_stop,
};
