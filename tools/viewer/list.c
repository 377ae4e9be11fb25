// SPDX-License-Identifier: GPL-2.0
/* The panes that list events: waits, I/O, the flow, and what was in flight. */
#include <limits.h>
#include <stdio.h>

#include "base/error.h"
#include "viewer/details.h"
#include "viewer/quest.h"
#include "viewer/state.h"

#define REACH_MIN 128
#define SKIP_STEP 20
#define SKIP_MAX  2000
#define LAST_SPOT ((struct spot){ UINT64_MAX, UINT64_MAX })

static int list_rows(void)
{
	return pane_height() - 1;
}

static struct list viewer_list(const struct viewer *viewer)
{
	const struct place *place = &viewer->place;

	if (place->pane == PANE_FLIGHT)
		return place->flight;
	return (struct list){ .kind = panes[place->pane].list,
			      .from_ns = place->from_ns,
			      .to_ns = place->to_ns,
			      .only = place->only,
			      .folds = &viewer->list.folds };
}

/* NULL if the list is empty. */
static const struct window_row *list_cursor(const struct viewer *viewer)
{
	const struct window *window = &viewer->list.window;

	return window->count ? &window->rows[viewer->list.cursor] : NULL;
}

/* The cursor keeps its line on the screen, unless that would leave some of it empty. */
static void list_put_cursor(struct viewer *viewer, size_t cursor)
{
	const struct window *window = &viewer->list.window;
	long below = (long)(window->count - cursor), rows = list_rows();
	struct place *place = &viewer->place;

	viewer->list.cursor = cursor;
	if (window->count)
		place->spot = window->rows[cursor].spot;
	if (place->line < rows - below)
		place->line = (int)(rows - below);
	place->line = (int)within(within(place->line, rows - 1), (long)cursor);
}

static int list_load(struct viewer *viewer)
{
	const struct source *source = &viewer->source;
	struct window *window = &viewer->list.window;
	struct list list = viewer_list(viewer);
	struct spot spot = viewer->place.spot;
	int ret;

	if (source->feed && !source->is_paused && source->is_growing)
		spot = LAST_SPOT;
	window_clear(window);
	ret = window_load(window, &viewer->source, &list, spot,
			  max_u64(REACH_MIN, 4 * (u64)list_rows()));
	list_put_cursor(viewer, window->anchor);
	return window->count ? 0 : ret;
}

static const char *why_empty(const struct viewer *viewer)
{
	const struct record_begin *begin = &viewer->source.begin;
	enum list_kind kind = panes[viewer->place.pane].list;

	if (kind == LIST_OF_WAITS && begin_lacks(begin, BEGIN_WAITS))
		return "This recording was made without --waits.";
	if (kind == LIST_OF_IOS && (begin->flags & BEGIN_NO_DISKS))
		return "This trace is of no disk; --disk adds one.";
	return "There is nothing of this kind, in this stretch and with these filters.";
}

static void list_draw(struct viewer *viewer)
{
	const struct window *window = &viewer->list.window;
	size_t top;

	list_put_cursor(viewer, viewer->list.cursor);
	top = viewer->list.cursor - viewer->place.line;
	terminal_fill(PANE_TOP, 0, STYLE_BAR);
	terminal_text(PANE_TOP, 0, STYLE_BAR, list_heading(panes[viewer->place.pane].list),
		      viewer->list.skip);
	if (!window->count)
		terminal_text(PANE_TOP + 1, 0, STYLE_PLAIN, why_empty(viewer), 0);
	for (int line = 0; line < list_rows() && top + line < window->count; line++) {
		const struct window_row *row = &window->rows[top + line];
		enum style style = row->is_bad			 ? STYLE_BAD :
				   row->type == IOTRACE_REC_NOTE ? STYLE_NOTE :
								   STYLE_PLAIN;

		if (line == viewer->place.line) {
			style = STYLE_CURSOR;
			terminal_fill(PANE_TOP + 1 + line, 0, style);
		}
		terminal_text(PANE_TOP + 1 + line, 0, style, row->text, viewer->list.skip);
	}
}

static void list_jump(struct viewer *viewer, struct spot spot)
{
	viewer->place.spot = spot;
	viewer->place.line = list_rows() / 2;
	viewer->is_stale = true;
}

static void list_move(struct viewer *viewer, long by, bool scrolls)
{
	const struct window *window = &viewer->list.window;
	long cursor = within((long)viewer->list.cursor + by, (long)window->count - 1);
	long margin = 2L * list_rows();

	if (labs(by) == INT_MAX) {
		list_jump(viewer, by < 0 ? (struct spot){ 0 } : LAST_SPOT);
		return;
	}
	if (!scrolls)
		viewer->place.line += (int)(cursor - (long)viewer->list.cursor);
	list_put_cursor(viewer, cursor);
	viewer->is_stale = (cursor < margin && !window->has_first) ||
			   (cursor + margin >= (long)window->count && !window->has_last);
}

static int list_seek(struct viewer *viewer, struct quest *quest, const char *what)
{
	struct list list = viewer_list(viewer);
	struct spot spot = viewer->place.spot;
	bool found;
	int ret;

	if (viewer->list.is_before && !quest->is_backwards)
		spot = spot.ns ? (struct spot){ spot.ns - 1, UINT64_MAX } : spot;
	ret = quest_run(quest, &viewer->source, &list, &spot, &found);
	if (ret)
		return ret;
	if (!found)
		return fail("No %s %s", quest->is_backwards ? "earlier" : "later", what);
	list_jump(viewer, spot);
	return 0;
}

static int list_seek_slow(struct viewer *viewer, bool is_backwards)
{
	enum list_kind kind = panes[viewer->place.pane].list;
	enum timed timed = kind == LIST_OF_WAITS ? TIMED_WAIT : TIMED_IO;
	u64 slow_ns[TIMED_COUNT];
	struct quest quest = { QUEST_SLOW, is_backwards, .slow_ns = slow_ns };
	char what[2 * NUMBER_SIZE];
	int ret = source_reach(&viewer->source, UINT64_MAX) ?: overview_prepare(viewer);

	for (enum timed each = 0; each < TIMED_COUNT; each++)
		slow_ns[each] = viewer->slow_ns ?: heatmap_slow_ns(overview_heat(viewer), each);
	if (kind == LIST_OF_FLOW && slow_ns[TIMED_CALL] != UINT64_MAX)
		timed = TIMED_CALL;
	if (slow_ns[timed] == UINT64_MAX)
		return ret ?: fail("No event here has a time");
	snprintf(what, sizeof(what), "%s of %s or more; T sets that", timed_names[timed],
		 span_text(slow_ns[timed]).text);
	viewer_say(viewer, "Slow: any %s", what);
	return ret ?: list_seek(viewer, &quest, what);
}

int list_open_flight(struct viewer *viewer)
{
	const struct window_row *row = list_cursor(viewer);
	struct place *place = &viewer->place;
	struct list flight = { .kind = LIST_OF_FLIGHT };
	int err;

	if (!row || !row->dev || row->type == IOTRACE_REC_SUBMIT)
		return fail("the cursor is not on an I/O");
	flight.dev = row->dev;
	flight.from_ns = row->start_ns;
	flight.to_ns = row->time_ns;
	err = place_remember(viewer);
	place->flight = flight;
	place_open(viewer, PANE_FLIGHT);
	list_jump(viewer, (struct spot){ flight.to_ns, 0 });
	return err;
}

static bool row_ends_call(const struct window_row *row)
{
	return record_ends_call(&(struct iotrace_rec){ .type = row->type });
}

/* The row that opens or closes the call which @row is, or is right inside. NULL if none is at hand. */
static const struct window_row *find_call(const struct window *window, const struct window_row *row,
					  bool folds)
{
	if (row->type == RECORD_ENTER || (row_ends_call(row) && (row->is_folded || !row->is_whole)))
		if (row->is_folded != folds)
			return row;
	for (const struct window_row *at = row; folds && at-- > window->rows;)
		if (at->type == RECORD_ENTER && at->nest == row->nest && at->depth < row->depth)
			return at;
	return NULL;
}

static int list_fold(struct viewer *viewer, bool folds)
{
	const struct window_row *row = find_call(&viewer->list.window, list_cursor(viewer), folds);
	struct quest quest = { .kind = QUEST_END };
	struct list list = viewer_list(viewer);
	struct fold fold;
	struct spot end;
	bool found = true;
	int ret = 0;

	if (!row)
		return fail(folds ? "the cursor is in no call that begins near it" :
				    "the cursor is not on a folded call");
	fold = (struct fold){ row->nest, row->depth, row->start_ns, row->time_ns, !folds };
	end = row->spot;
	list.folds = NULL;
	list.to_ns = UINT64_MAX;
	quest.call = &fold;
	if (row->type == RECORD_ENTER) {
		ret = quest_run(&quest, &viewer->source, &list, &end, &found);
		fold.end_ns = found ? end.ns : UINT64_MAX;
	}
	if (ret)
		return ret;
	viewer->place.spot = row->type == RECORD_ENTER || row->is_whole ?
				     row->spot :
				     (struct spot){ row->start_ns, 0 };
	viewer->is_stale = true;
	return folds_pick(&viewer->list.folds, &fold);
}

static int list_open(struct viewer *viewer)
{
	struct list list = viewer_list(viewer);
	struct strings lines = { 0 };
	int ret = details_describe(&lines, &viewer->source, &list, &viewer->list.window,
				   list_cursor(viewer));

	if (!ret)
		page_open(viewer, "Details", &lines);
	strings_deinit(&lines);
	return ret;
}

static int list_click(struct viewer *viewer, struct input input)
{
	int by = input.y - PANE_TOP - 1 - viewer->place.line;

	if (input.y <= PANE_TOP || input.y > PANE_TOP + list_rows())
		return 0;
	if (!by)
		return list_open(viewer);
	list_move(viewer, by, false);
	return 0;
}

static int list_act_on_row(struct viewer *viewer, enum action action, struct input input)
{
	const struct window_row *row = list_cursor(viewer);
	struct folds *folds = &viewer->list.folds;
	struct list list = viewer_list(viewer);
	bool is_call;

	if (action >= ACTION_FOLD && action <= ACTION_FOLD_ALL && list.kind != LIST_OF_FLOW)
		return fail("only calls fold; 4 shows their flow");
	switch (action) {
	case ACTION_OPEN:
		return list_open(viewer);
	case ACTION_PRESS:
		return list_click(viewer, input);
	case ACTION_FROM_HERE:
		return place_narrow(viewer, row->spot.ns, UINT64_MAX);
	case ACTION_TO_HERE:
		return place_narrow(viewer, 0, row->time_ns);
	case ACTION_FLIGHT:
		return list_open_flight(viewer);
	case ACTION_FOLD:
	case ACTION_UNFOLD:
		return list_fold(viewer, action == ACTION_FOLD);
	case ACTION_FOLD_ALL:
		is_call = row->type == RECORD_ENTER || row_ends_call(row);
		folds_reset(folds, folds->levels ? 0 : max_u64(row->depth + is_call, 1));
		viewer->is_stale = true;
		return 0;
	case ACTION_ADD_NOTE:
		return jots_add(viewer, row->spot.ns, row->tid);
	case ACTION_EDIT_NOTE:
	case ACTION_DELETE_NOTE:
		return jots_change(viewer, &list, row, action == ACTION_DELETE_NOTE);
	default:
		return 0;
	}
}

static int list_act(struct viewer *viewer, enum action action, struct input input)
{
	long by = action_distance(action, list_rows());

	switch (action) {
	case ACTION_BACK:
		return place_go_back(viewer);
	case ACTION_LEFT:
	case ACTION_RIGHT:
		viewer->list.skip = (int)within(
			viewer->list.skip + (action == ACTION_LEFT ? -SKIP_STEP : SKIP_STEP),
			SKIP_MAX);
		return 0;
	case ACTION_NEXT_MATCH:
	case ACTION_LAST_MATCH:
		return list_seek(viewer,
				 &(struct quest){ QUEST_TEXT, action == ACTION_LAST_MATCH,
						  .pattern = &viewer->pattern },
				 "match");
	case ACTION_NEXT_SLOW:
	case ACTION_LAST_SLOW:
		return list_seek_slow(viewer, action == ACTION_LAST_SLOW);
	case ACTION_NEXT_NOTE:
	case ACTION_LAST_NOTE:
		return list_seek(viewer,
				 &(struct quest){ .kind = QUEST_NOTE,
						  .is_backwards = action == ACTION_LAST_NOTE },
				 "note");
	default:
		break;
	}
	if (!list_cursor(viewer))
		return 0;
	if (!by)
		return list_act_on_row(viewer, action, input);
	list_move(viewer, by, action != ACTION_UP && action != ACTION_DOWN);
	return 0;
}

static const enum action *list_keys(const struct viewer *viewer)
{
	static const enum action usual[] = { ACTION_HELP, ACTION_QUIT,	    ACTION_OPEN,
					     ACTION_BACK, ACTION_SEARCH,    ACTION_FILTER,
					     ACTION_TIME, ACTION_NEXT_SLOW, ACTION_ADD_NOTE,
					     ACTION_NONE };
	static const enum action of_flow[] = { ACTION_HELP,   ACTION_QUIT,	ACTION_OPEN,
					       ACTION_BACK,   ACTION_FOLD,	ACTION_SEARCH,
					       ACTION_FILTER, ACTION_NEXT_SLOW, ACTION_ADD_NOTE,
					       ACTION_NONE };

	return viewer->place.pane == PANE_FLOW ? of_flow : usual;
}

const struct pane_kind list_pane = { list_load, list_draw, list_act, list_keys };
