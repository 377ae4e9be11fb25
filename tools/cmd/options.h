/* SPDX-License-Identifier: GPL-2.0 */
/* The command line. One table serves every subcommand, so a flag means the same in each. */
#ifndef CMD_OPTIONS_H
#define CMD_OPTIONS_H

#include "base/out.h"
#include "event/fields.h"
#include "event/filter.h"
#include "probe/spec.h"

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

enum color {
	COLOR_AUTO,
	COLOR_ALWAYS,
	COLOR_NEVER,
};

struct options {
	struct filter_spec filter;
	struct strings notes;

	/* What to trace, and how. */
	struct probe_spec probes;
	struct strings lua_funcs;
	u64 stack_size;
	u64 stuck_ns;
	u64 slow_ns;
	u64 duration_ns;
	u64 buffer_size;
	u64 table_size;
	enum iotrace_engine engine;
	bool files;
	bool stack;
	bool lua_stack;
	bool detach;

	/* What to make of it. */
	struct strings field_lists;
	const char *output;
	const char *recording;
	u64 max_size;
	enum format format;
	enum color color;
	const char *by;
	const char *sort;
	u64 limit;
	u64 interval_ns;
	u64 count;
	const char *prometheus;
	const char *html;
	const char *export_format;
	bool rows_asked; /* by --format, --fields or -o */
	bool compress;
	bool redact;
	bool strict;

	u32 process; /* or 0 */
	const char *core;

	struct strings words;
	char **command; /* or NULL */
	bool help;
};

struct subcommand;

/* argv[0] is the subcommand's name. Call options_deinit() in either case. */
int options_parse(struct options *options, const struct subcommand *sub, int argc, char **argv);
void options_deinit(struct options *options);

void options_print_help(struct out *out, const struct subcommand *sub);
bool options_use_color(const struct options *options, int fd);

#endif
