// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "base/error.h"
#include "output/export/export.h"
#include "output/summary.h"

#define FORMAT_NAMES "blktrace, uftrace, chrome or folded"

static const struct export_format *const formats[] = {
	&export_blktrace,
	&export_uftrace,
	&export_chrome,
	&export_folded,
};

const char *export_format_name(size_t index)
{
	return index < ARRAY_SIZE(formats) ? formats[index]->name : NULL;
}

int export_find(const struct export_spec *spec, const struct export_format **found)
{
	const char *name = spec->format;

	if (!name)
		return fail_usage("'export' needs --format, which is " FORMAT_NAMES);
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		*found = formats[i];
		if (strcmp(name, formats[i]->name) != 0)
			continue;
		if (spec->by && *found != &export_folded)
			return fail_usage(
				"--by weighs the stacks of --format folded; leave it off");
		return 0;
	}
	return fail_usage("'export' has no format '%s'; use " FORMAT_NAMES, name);
}

int export_run(const struct export_format *format, const struct export_spec *spec,
	       struct reading *reading)
{
	struct exporter *exporter = calloc(1, format->size);
	bool whole;
	int ret;

	if (!exporter)
		return fail_memory();
	exporter->source = reading;
	exporter->spec = spec;
	reading->stream.view = &exporter->view;
	ret = format->init(exporter);
	exporter->view.out = exporter->outfile.out;
	ret = ret ?: reading_play(reading);
	whole = !stream_is_blocked(&reading->stream);
	reading->stream.view = NULL;
	format->deinit(exporter);
	if (!ret && format->folder)
		ret = export_folder_commit(&exporter->outfile, reading, format->folder);
	else if (!ret)
		ret = export_file_commit(&exporter->outfile);
	ret = outfile_close(&exporter->outfile, ret);
	free(exporter);
	if (ret || !whole)
		return ret;
	summary_say(&reading->stream);
	return reading_exit_status(reading);
}
