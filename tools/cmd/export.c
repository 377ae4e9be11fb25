// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "base/error.h"
#include "cmd/cmd.h"
#include "output/export/export.h"
#include "output/summary.h"

#define FORMAT_NAMES "blktrace, uftrace, chrome or folded"

static const struct export_format *const formats[] = {
	&export_blktrace,
	&export_uftrace,
	&export_chrome,
	&export_folded,
};

static int find_format(const struct options *options, const struct export_format **found)
{
	const char *name = options->export_format;

	if (!name)
		return fail_usage("'export' needs --format, which is " FORMAT_NAMES);
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		*found = formats[i];
		if (strcmp(name, formats[i]->name) != 0)
			continue;
		if (options->by && *found != &export_folded)
			return fail_usage(
				"--by weighs the stacks of --format folded; leave it off");
		return 0;
	}
	return fail_usage("'export' has no format '%s'; use " FORMAT_NAMES, name);
}

static int export_as(const struct export_format *format, struct reading *reading)
{
	struct exporter *exporter = calloc(1, format->size);
	bool whole;
	int ret;

	if (!exporter)
		return fail_memory();
	exporter->source = reading;
	reading->stream.view = &exporter->view;
	ret = format->init(exporter, reading->options);
	exporter->view.out = exporter->product.out;
	ret = ret ?: reading_play(reading);
	whole = !stream_is_blocked(&reading->stream);
	reading->stream.view = NULL;
	format->deinit(exporter);
	ret = product_close(&exporter->product, ret);
	free(exporter);
	if (ret || !whole)
		return ret;
	summary_say(&reading->stream);
	return reading_exit_status(reading);
}

static int run_export(struct options *options)
{
	const struct export_format *format = NULL;
	static struct reading reading;
	int ret = find_format(options, &format);

	ret = ret ?: reading_open(&reading, options, "export");
	ret = ret ?: export_as(format, &reading);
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
