/* SPDX-License-Identifier: GPL-2.0 */
/* What each key asks for. Those of less and htop mean here what they do there. */
#ifndef VIEWER_KEYS_H
#define VIEWER_KEYS_H

#include "base/text.h"
#include "viewer/terminal.h"

enum action {
	ACTION_NONE,
	ACTION_HELP,
	ACTION_QUIT,
	ACTION_TAB, /* and those after it, for each pane that has one */
	ACTION_NEXT_TAB = ACTION_TAB + 8,
	ACTION_LAST_TAB,
	ACTION_BACK,
	ACTION_FILTER,
	ACTION_PAUSE,
	ACTION_MESSAGES,
	ACTION_REPAINT,
	ACTION_SUSPEND,
	ACTION_MEASURE,
	ACTION_SORT_LEFT,
	ACTION_SORT_RIGHT,
	ACTION_INVERT,
	ACTION_SET_SLOW,

	/* From here on they need the screen to stand still, and so pause a live trace. */
	ACTION_OPEN,
	ACTION_NARROW, /* what the bottom line calls that in the overview */
	ACTION_DOWN,
	ACTION_UP,
	ACTION_PAGE_DOWN,
	ACTION_PAGE_UP,
	ACTION_HALF_DOWN,
	ACTION_HALF_UP,
	ACTION_FIRST,
	ACTION_LAST,
	ACTION_LEFT,
	ACTION_RIGHT,
	ACTION_SELECT,
	ACTION_SELECT_LEFT,
	ACTION_SELECT_RIGHT,
	ACTION_FROM_HERE,
	ACTION_TO_HERE,
	ACTION_SEARCH,
	ACTION_NEXT_MATCH,
	ACTION_LAST_MATCH,
	ACTION_TIME,
	ACTION_NEXT_SLOW,
	ACTION_LAST_SLOW,
	ACTION_NEXT_NOTE,
	ACTION_LAST_NOTE,
	ACTION_FLIGHT,
	ACTION_FOLD,
	ACTION_UNFOLD,
	ACTION_FOLD_ALL,
	ACTION_ADD_NOTE,
	ACTION_EDIT_NOTE,
	ACTION_DELETE_NOTE,
	ACTION_COMMAND,
	ACTION_PRESS,
	ACTION_RELEASE,
	ACTION_WHEEL_UP,
	ACTION_WHEEL_DOWN,

	ACTION_COUNT
};

#define KEYS_MAX 5

struct binding {
	int keys[KEYS_MAX];
	const char *key, *word; /* for the bottom line */
};

extern const struct binding bindings[ACTION_COUNT];

enum action key_action(int key);
/* By how many rows it moves the cursor in a pane that shows @rows; 0 if it is no such action. */
long action_distance(enum action action, int rows);
int keys_help(struct strings *lines);

/* @value, or the nearest to it from 0 to @most. It is 0 if that is negative. */
static inline long within(long value, long most)
{
	value = value < most ? value : most;
	return value < 0 ? 0 : value;
}

#endif
