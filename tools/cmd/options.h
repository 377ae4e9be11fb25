/* SPDX-License-Identifier: GPL-2.0 */
/* The command line. One table serves every subcommand, so a flag means the same in each. */
#ifndef CMD_OPTIONS_H
#define CMD_OPTIONS_H

#include "analysis/diff.h"
#include "capture/session.h"
#include "output/outputs.h"
#include "output/stats/monitor.h"
#include "viewer/viewer.h"
#include "watch/spec.h"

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
	GROUP_STOP = 1 << 17,
	GROUP_WHY = 1 << 18,
	GROUP_NOT_WHY = 1 << 19, /* marks a filter that does not apply to waits */
	GROUP_WATCH = 1 << 20,
	GROUP_DIFF = 1 << 21,
	GROUP_INFO = 1 << 22,
	GROUP_VIEW = 1 << 23,
};

/* Those of 'top' and 'hist'. */
#define MONITOR_GROUPS \
	(GROUP_FILTER | GROUP_ROWS | GROUP_LIVE | GROUP_BY | GROUP_PERIODIC | GROUP_STRICT)

/* Gives the words that may stand in some place, one for each @index, and then NULL. "" is a gap. */
typedef const char *(*choice_fn)(size_t index);
/* The body of one, for a fixed list. Nobody asks for an index after the NULL's. */
#define CHOICE(index, ...) (((const char *const[]){ __VA_ARGS__, NULL })[index])

/* The flags are read straight into the structs that the lower layers take. */
struct options {
	struct filter_spec filter;
	struct session_spec trace;
	struct reading_spec input;
	struct output_spec output;
	struct table_spec table;
	struct watch_spec watch;
	struct viewer_spec viewer;
	bool strict;
	bool check;
	bool all_traces;
	const char *export_format;
	struct strings fail_if;
	enum diff_per per;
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
/*
 * For shell completion, a line for each flag: "--NAME -LETTER VALUE CHOICE...", with "-" for a
 * letter or a value that it lacks. A line whose name is "-" describes the other arguments.
 */
void options_print_completion(struct out *out, const struct subcommand *sub);
/* For a subcommand that may be live, and has been given a recording. */
int options_refuse_live_flags(const struct options *options);
/* Opens the recording that the first word names. @name is the subcommand's. */
int options_open_reading(struct options *options, const char *name, struct reading *reading);

#endif
