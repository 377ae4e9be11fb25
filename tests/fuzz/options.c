// SPDX-License-Identifier: GPL-2.0
/* A command line, with a word on each line. It is parsed, and never run. */
#include "event/match.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static const struct subcommand *const subs[] = { &cmd_start, &cmd_report, &cmd_hist,
							 &cmd_why };
	char *text = strndup((const char *)data, size), *rest = text, *argv[64] = { "fuzz" };
	struct options options;
	struct filter filter;
	int argc = 1;

	while (rest && argc + 1 < (int)ARRAY_SIZE(argv))
		argv[argc++] = strsep(&rest, "\n");
	if (!options_parse(&options, subs[size % ARRAY_SIZE(subs)], argc, argv)) {
		filter_init(&filter, &options.filter);
		filter_deinit(&filter);
		for (size_t i = 0; i < options.filter.disks.count; i++)
			disk_match(options.filter.disks.items[i], 0, "nvme0n1", "vg-data");
	}
	options_deinit(&options);
	free(text);
	return 0;
}
