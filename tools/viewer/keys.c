// SPDX-License-Identifier: GPL-2.0
#include <limits.h>

#include "viewer/keys.h"

#define WHEEL_ROWS 3

/* clang-format off */
const struct binding bindings[ACTION_COUNT] = {
	[ACTION_HELP] = { { '?', 'H', INPUT_F(1) }, "?", "Help" },
	[ACTION_QUIT] = { { 'q', 'Q', INPUT_F(10), CONTROL('C') }, "q", "Quit" },
	[ACTION_TAB] = { { '1' } }, { { '2' } }, { { '3' } }, { { '4', INPUT_F(5) } },
		{ { '5' } }, { { '6' } }, { { '7' } }, { { '8' } },
	[ACTION_NEXT_TAB] = { { '\t' } },
	[ACTION_LAST_TAB] = { { INPUT_BACK_TAB } },
	[ACTION_BACK] = { { INPUT_ESCAPE, INPUT_BACKSPACE }, "Esc", "Back" },
	[ACTION_FILTER] = { { '&', '\\', INPUT_F(4) }, "&", "Filter" },
	[ACTION_PAUSE] = { { 'p', 'Z', 'F' } },
	[ACTION_MESSAGES] = { { '!' } },
	[ACTION_REPAINT] = { { CONTROL('L'), 'r' } },
	[ACTION_SUSPEND] = { { CONTROL('Z') } },
	[ACTION_MEASURE] = { { 'm' } },
	[ACTION_SORT_LEFT] = { { '<', ',' } },
	[ACTION_SORT_RIGHT] = { { '>', '.', INPUT_F(6) }, "< >", "Sort" },
	[ACTION_INVERT] = { { 'I' } },
	[ACTION_SET_SLOW] = { { 'T' } },
	[ACTION_OPEN] = { { INPUT_ENTER }, "Enter", "Open" },
	[ACTION_NARROW] = { { 0 }, "Enter", "Narrow" },
	[ACTION_DOWN] = { { INPUT_DOWN, 'j', CONTROL('N'), CONTROL('E') } },
	[ACTION_UP] = { { INPUT_UP, 'k', CONTROL('P'), CONTROL('Y') } },
	[ACTION_PAGE_DOWN] = { { INPUT_PAGE_DOWN, ' ', 'f', CONTROL('F') }, "Space", "More" },
	[ACTION_PAGE_UP] = { { INPUT_PAGE_UP, 'b', CONTROL('B') } },
	[ACTION_HALF_DOWN] = { { 'd', CONTROL('D') } },
	[ACTION_HALF_UP] = { { 'u', CONTROL('U') } },
	[ACTION_FIRST] = { { INPUT_HOME, 'g' } },
	[ACTION_LAST] = { { INPUT_END, 'G' } },
	[ACTION_LEFT] = { { INPUT_LEFT, 'h' } },
	[ACTION_RIGHT] = { { INPUT_RIGHT, 'l' }, "\u2190\u2192", "Move" },
	[ACTION_SELECT] = { { 'v' }, "v", "Select" },
	[ACTION_SELECT_LEFT] = { { INPUT_SHIFT_LEFT } },
	[ACTION_SELECT_RIGHT] = { { INPUT_SHIFT_RIGHT } },
	[ACTION_FROM_HERE] = { { '[' } },
	[ACTION_TO_HERE] = { { ']' } },
	[ACTION_SEARCH] = { { '/', INPUT_F(3) }, "/", "Find" },
	[ACTION_NEXT_MATCH] = { { 'n' } },
	[ACTION_LAST_MATCH] = { { 'N' } },
	[ACTION_TIME] = { { 't' }, "t", "Time" },
	[ACTION_NEXT_SLOW] = { { 's' }, "s", "Slow" },
	[ACTION_LAST_SLOW] = { { 'S' } },
	[ACTION_NEXT_NOTE] = { { 'o' } },
	[ACTION_LAST_NOTE] = { { 'O' } },
	[ACTION_FLIGHT] = { { 'i' } },
	[ACTION_FOLD] = { { '-' }, "- +", "Fold" },
	[ACTION_UNFOLD] = { { '+', '=' } },
	[ACTION_FOLD_ALL] = { { '*' } },
	[ACTION_ADD_NOTE] = { { 'a' }, "a", "Note" },
	[ACTION_EDIT_NOTE] = { { 'e' } },
	[ACTION_DELETE_NOTE] = { { 'x', INPUT_DELETE } },
	[ACTION_COMMAND] = { { 'c' }, "c", "Command" },
	[ACTION_PRESS] = { { INPUT_PRESS } },
	[ACTION_RELEASE] = { { INPUT_RELEASE } },
	[ACTION_WHEEL_UP] = { { INPUT_WHEEL_UP } },
	[ACTION_WHEEL_DOWN] = { { INPUT_WHEEL_DOWN } },
};

static const char *const help[] = {
	"1 to 8, Tab    choose a view",
	"Enter          open an event or a table's row; in the heat map, narrow to it",
	"Esc            go back, to the last stretch of time or filter; stop a reading",
	"j k Down Up    a row; Space b PgDn PgUp a page; d u half a page",
	"g G Home End   the first row, the last",
	"h l Left Right move in the heat map; in a list, see more of long rows",
	"v              begin to select a stretch; so do Shift-arrows, and dragging",
	"[ ]            narrow to the time from the cursor on, or up to it",
	"m              the heat map of I/O, of waits, or of calls",
	"/ n N          find a regular expression; the next match, the one before",
	"&              filter as 'replay' does: --comm postgres --min-lat 10ms",
	"t              go to a time: 1.5, -10s, 12:00:01 or a date",
	"s S T          the next slow event, the one before; say what is slow",
	"i              from an I/O: what else was in flight on its disk",
	"- + *          fold a call, unfold it; fold all that are as deep, or none",
	"< > I          sort a table by another column; invert the order",
	"a e x          add a note at the cursor, edit it, delete it",
	"o O            the next note, the one before",
	"c              the command line of this view; it is printed again at the end",
	"p              pause a live trace, or follow it again",
	"!              all messages so far",
	"Ctrl-L Ctrl-Z  draw again; suspend",
	"q Ctrl-C       quit",
	"",
	"The mouse chooses a view, a row, a column to sort by, or a key below. A click",
	"on the cursor's row opens it. To select text, hold Shift.",
};

/* clang-format on */

enum action key_action(int key)
{
	for (enum action action = 0; key && action < ACTION_COUNT; action++)
		for (size_t i = 0; i < KEYS_MAX; i++)
			if (bindings[action].keys[i] == key)
				return action;
	return ACTION_NONE;
}

long action_distance(enum action action, int rows)
{
	const long distances[ACTION_COUNT] = {
		[ACTION_DOWN] = 1,
		[ACTION_UP] = -1,
		[ACTION_PAGE_DOWN] = rows,
		[ACTION_PAGE_UP] = -rows,
		[ACTION_HALF_DOWN] = (rows + 1) / 2,
		[ACTION_HALF_UP] = -(rows + 1) / 2,
		[ACTION_WHEEL_DOWN] = WHEEL_ROWS,
		[ACTION_WHEEL_UP] = -WHEEL_ROWS,
		[ACTION_LAST] = INT_MAX,
		[ACTION_FIRST] = -INT_MAX,
	};

	return distances[action];
}

int keys_help(struct strings *lines)
{
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(help) && !err; i++)
		err = strings_add(lines, "%s", help[i]);
	return err;
}
