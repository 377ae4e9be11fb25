// SPDX-License-Identifier: GPL-2.0
#include "cmd/cmd.h"
#include "output/export/export.h"

static int run_export(struct options *options)
{
	const struct export_spec spec = { options->export_format, options->output.printed,
					  options->table.by };
	const struct export_format *format = NULL;
	static struct reading reading;
	int ret = export_find(&spec, &format);

	ret = ret ?: options_open_reading(options, "export", &reading);
	ret = ret ?: export_run(format, &spec, &reading);
	reading_close(&reading);
	return ret;
}

const struct subcommand cmd_export = {
	.name = "export",
	.arguments = "FILE --format FORMAT -o OUT [FLAG...]",
	.purpose = "Convert a recording for blkparse, uftrace, Perfetto or flamegraph.pl",
	.examples =
		"  iotracectl export night.iot --format blktrace -o night && blkparse night\n"
		"  iotracectl export night.iot --format uftrace -o uftrace.data && uftrace tui\n"
		"  iotracectl export night.iot --format chrome -o night.json\n"
		"  iotracectl export night.iot --format folded | flamegraph.pl >night.svg\n",
	.groups = GROUP_FILTER | GROUP_NOTES | GROUP_EXPORT | GROUP_STRICT,
	.max_words = 1,
	.run = run_export,
};
