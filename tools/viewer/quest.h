/* SPDX-License-Identifier: GPL-2.0 */
/* Looks through a list, in either direction, for the next line of some sort. */
#ifndef VIEWER_QUEST_H
#define VIEWER_QUEST_H

#include <regex.h>

#include "viewer/walk.h"

struct quest {
	enum {
		QUEST_TEXT,
		QUEST_SLOW,
		QUEST_NOTE,
		QUEST_END, /* of a call */
	} kind;
	bool is_backwards;
	const regex_t *pattern;
	const u64 *slow_ns; /* for each enum timed */
	const struct fold *call;
};

/* Begins beside *@spot, and moves that to the line, if *@found. */
int quest_run(const struct quest *quest, struct source *source, const struct list *list,
	      struct spot *spot, bool *found);

#endif
