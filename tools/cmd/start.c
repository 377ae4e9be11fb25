// SPDX-License-Identifier: GPL-2.0
#include "cmd/cmd.h"
#include "output/printing.h"
#include "sys/detach.h"

static int run_start(struct options *options)
{
	const struct output_spec *spec = &options->output;
	static struct session session;
	struct outputs outputs = { 0 };
	int ready = -1, ret = outputs_check(spec);

	ret = ret ?: session_plan(&session, &options->trace);
	ret = ret ?: rows_check(spec->format, &spec->field_lists, session.begin_flags);
	if (!ret && spec->detach)
		ret = detach_fork(&ready);
	if (!spec->detach || ready >= 0) {
		ret = ret ?: session_open(&session);
		ret = ret ?: outputs_open(&outputs, spec, NULL);
		ret = ret ?: outputs_attach(&outputs, &session.stream);
		ret = ret ?: printing_run(&session, &outputs, ready, NULL);
	}
	ret = outputs_close(&outputs, ret);
	session_deinit(&session);
	return ret;
}

const struct subcommand cmd_start = {
	.name = "start",
	.arguments = "[FLAG...] [-- COMMAND [ARG...]]",
	.purpose = "Trace until Ctrl-C, --duration, 'stop', or the end of COMMAND",
	.examples =
		"  iotracectl start --disk sda\n"
		"  iotracectl start --min-lat 50ms --files --stack\n"
		"  iotracectl start --file-ops --errors -- make\n"
		"  iotracectl start --container db --path /var/lib/postgresql\n"
		"  iotracectl start --pid 4211 --usdt 'query__start' --args 'query__start=str'\n"
		"  iotracectl start --pid 4211 --span postgresql:query --args query=str --waits\n"
		"  iotracectl start --disk sda --func 'sqlite3_*@libsqlite3' -- sqlite3 db vacuum\n"
		"  iotracectl start --disk nvme0n1 -w night.iot --detach\n",
	.groups = GROUP_FILTER | GROUP_ROWS | GROUP_FIELDS | GROUP_LIVE | GROUP_START |
		  GROUP_WRITE | GROUP_STRICT,
	.run = run_start,
};
