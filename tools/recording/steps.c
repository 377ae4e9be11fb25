// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>

#include "recording/reader.h"
#include "recording/steps.h"

int recording_read_steps(const char *path, struct clock_steps *steps)
{
	const struct iotrace_rec *rec;
	struct reader reader;
	struct stat st;
	int ret;

	if (!strcmp(path, "-") || stat(path, &st) || !S_ISREG(st.st_mode))
		return 0;
	ret = reader_open(&reader, path);
	if (ret)
		return ret;
	reader.quiet = true;
	/* Passes over every chunk that has only events. */
	reader.from_ns = UINT64_MAX;
	while (ret >= 0 && (ret = reader_next(&reader, &rec)) > 0)
		if (rec->type == RECORD_CLOCK)
			ret = clock_steps_add(steps, (const void *)rec);
	reader_close(&reader);
	return ret;
}
