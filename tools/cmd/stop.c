// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "capture/stop.h"
#include "cmd/cmd.h"
#include "output/status.h"

struct stopping {
	const struct options *options;
	int status;
};

static void tell_stopped(void *data, const struct trace_info *info)
{
	struct stopping *stopping = data;

	status_print_stopped(info, stopping->options->output.format);
	if ((stopping->options->strict || (info->flags & IOTRACE_F_STRICT)) &&
	    has_loss(info->lost, &info->lacks))
		stopping->status = EXIT_LOST;
}

/* With an @id of 0, the one that is detached. */
static int stop_one(struct module *module, u64 id, struct stopping *stopping)
{
	int err = id ? 0 : stop_find_detached(module, &id);
	struct trace_info info;

	err = err ?: stop_trace(module, id, &info);
	if (!err)
		tell_stopped(stopping, &info);
	return err;
}

static int run_stop(struct options *options)
{
	const struct strings *words = &options->words;
	struct stopping stopping = { .options = options };
	struct module module;
	u64 id = 0;
	int err;

	if (words->count && options->all_traces)
		return fail_usage("--all ends every trace; give it or an ID, and not both");
	if (words->count && (!parse_u64(words->items[0], &id) || !id || id > UINT32_MAX))
		return fail_usage("'%s' is not a trace's ID; 'iotracectl status' lists them",
				  words->items[0]);
	err = module_open(&module);
	if (!err && options->all_traces)
		err = stop_all(&module, tell_stopped, &stopping);
	else if (!err)
		err = stop_one(&module, id, &stopping);
	module_close(&module);
	return err ?: stopping.status;
}

const struct subcommand cmd_stop = {
	.name = "stop",
	.arguments = "[ID | --all]",
	.purpose = "End a trace, and wait until its file is complete",
	.examples = "  iotracectl stop      # the only detached trace\n"
		    "  iotracectl stop 3\n"
		    "  iotracectl stop --all\n",
	.groups = GROUP_FORMAT | GROUP_STRICT | GROUP_STOP,
	.max_words = 1,
	.run = run_stop,
};
