// SPDX-License-Identifier: GPL-2.0
#include "cmd/cmd.h"
#include "output/outputs.h"

static int run_replay(struct options *options)
{
	static struct reading reading;
	struct outputs outputs = { 0 };
	int ret = outputs_check(&options->output);

	ret = ret ?: options_open_reading(options, "replay", &reading);
	ret = ret ?: outputs_open(&outputs, &options->output, reading.spec);
	ret = ret ?: outputs_attach(&outputs, &reading.stream);
	ret = ret ?: outputs_replay(&outputs, &reading);
	ret = outputs_close(&outputs, ret);
	reading_close(&reading);
	return ret;
}

const struct subcommand cmd_replay = {
	.name = "replay",
	.arguments = "FILE [FLAG...]",
	.purpose = "Print a recording as the live trace would have; needs no root or module",
	.examples =
		"  iotracectl replay night.iot --min-lat 100ms -f +wall\n"
		"  iotracectl replay night.iot --pid 4211 --format csv -o postgres.csv\n"
		"  iotracectl replay night.iot --from +2h --to +125m --notes app.log\n"
		"  iotracectl replay night.iot --min-lat 10ms --redact --compress -w shared.iot\n",
	.groups = GROUP_FILTER | GROUP_ROWS | GROUP_FIELDS | GROUP_WRITE | GROUP_NOTES |
		  GROUP_STRICT,
	.max_words = 1,
	.run = run_replay,
};
