/* SPDX-License-Identifier: GPL-2.0 */
/* The command line. One table serves every subcommand, so a flag means the same in each. */
#ifndef CMD_OPTIONS_H
#define CMD_OPTIONS_H

#include "capture/session.h"
#include "output/outputs.h"

enum option_group {
	GROUP_FILTER = 1 << 0,
	GROUP_ROWS = 1 << 1,   /* takes text, JSON and CSV, and -o */
	GROUP_FORMAT = 1 << 2, /* takes text and JSON */
	GROUP_LIVE = 1 << 3,   /* also takes a COMMAND */
	GROUP_STRICT = 1 << 4,
	GROUP_EVERY = 1 << 5,
	GROUP_PROCESS = 1 << 6, /* looks into one process */
	GROUP_CORE = 1 << 7,
	GROUP_FIELDS = 1 << 8,
	GROUP_START = 1 << 9,
	GROUP_WRITE = 1 << 10,
	GROUP_NOTES = 1 << 11,
	GROUP_BY = 1 << 12,
	GROUP_PERIODIC = 1 << 13,
	GROUP_HIST = 1 << 14,
	GROUP_REPORT = 1 << 15,
	GROUP_EXPORT = 1 << 16,
};

/* The flags are read straight into the structs that the lower layers take. */
struct options {
	struct filter_spec filter;
	struct session_spec trace;
	struct reading_spec input;
	struct output_spec output;
	bool strict;

	const char *by;
	const char *sort;
	u64 limit;
	u64 interval_ns;
	u64 count;
	const char *export_format;
	u32 process; /* or 0 */
	const char *core;

	struct strings words;
	bool help;
};

struct subcommand;

/* argv[0] is the subcommand's name. Call options_deinit() in either case. */
int options_parse(struct options *options, const struct subcommand *sub, int argc, char **argv);
void options_deinit(struct options *options);

void options_print_help(struct out *out, const struct subcommand *sub);
/* Opens the recording that the first word names. @name is the subcommand's. */
int options_open_reading(struct options *options, const char *name, struct reading *reading);

#endif
