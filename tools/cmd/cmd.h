/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CMD_CMD_H
#define CMD_CMD_H

#include "cmd/options.h"

struct subcommand {
	const char *name;
	const char *arguments;
	const char *purpose;
	const char *examples;
	unsigned int groups;  /* the enum option_group bits that it takes */
	size_t max_words;     /* arguments that are not options */
	choice_fn first_word; /* or NULL, if that is not one of a list */
	/* Returns an exit status, or a failure for main() to print. */
	int (*run)(struct options *options);
};

extern const struct subcommand cmd_start, cmd_status, cmd_stop, cmd_list, cmd_info, cmd_replay,
	cmd_doctor, cmd_lua, cmd_mark, cmd_report, cmd_top, cmd_hist, cmd_export, cmd_why, cmd_view,
	cmd_watch, cmd_snapshot, cmd_incidents, cmd_diff;

#endif
