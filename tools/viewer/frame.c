// SPDX-License-Identifier: GPL-2.0
/* What is around a pane: the tabs and the scope above it, and a message and the main keys below. */
#include <stdio.h>

#include "base/escape.h"
#include "viewer/state.h"
#include "viewer/words.h"

/* Work that takes longer than this shows how far it has come, and can be stopped. */
#define WORK_QUIET_NS (100 * NSEC_PER_MSEC)

const struct pane_kind *frame_pane(const struct viewer *viewer)
{
	return viewer->page.title ? &page_pane : panes[viewer->place.pane].kind;
}

static int tab_width(enum pane_id pane)
{
	return (int)strlen(panes[pane].title) + 3;
}

static void draw_tabs(const struct viewer *viewer)
{
	enum pane_id now = viewer->place.pane == PANE_FLIGHT ? PANE_IOS : viewer->place.pane;
	char text[32];
	int x = 0;

	for (enum pane_id pane = 0; pane < PANE_FLIGHT; x += tab_width(pane++)) {
		snprintf(text, sizeof(text), "%u %s", pane + 1, panes[pane].title);
		terminal_text(0, x, pane == now ? STYLE_BAR : STYLE_PLAIN, text, 0);
	}
}

static void add_stretch(struct event_text *line, const struct viewer *viewer)
{
	const struct source *source = &viewer->source;
	const struct place *place = &viewer->place;
	bool is_flight = place->pane == PANE_FLIGHT;
	u64 from_ns = max_u64(is_flight ? place->flight.from_ns : place->from_ns, source->first_ns);
	u64 to_ns = min_u64(is_flight ? place->flight.to_ns : place->to_ns, source->last_ns);
	int decimals = to_ns < from_ns + NSEC_PER_SEC ? 6 : 3;

	event_text_add(line, is_flight ? "In flight on that disk " : "");
	event_text_add(line, elapsed_text(&source->begin, from_ns, decimals).text);
	event_text_add(line, " to ");
	event_text_add(line, elapsed_text(&source->begin, to_ns, decimals).text);
	event_text_add(line, " s");
	if (is_flight || (!place->from_ns && place->to_ns == UINT64_MAX))
		return;
	event_text_add(line, " of ");
	event_text_add(line, span_text(source->last_ns - source->begin.rec.time_ns).text);
}

static void add_filters(struct event_text *line, const struct place *place)
{
	static const char *const onlys[] = {
		[ONLY_ANY] = "",
		[ONLY_NO_OWNER] = " with no known owner",
		[ONLY_NO_FILE] = " with no known file",
		[ONLY_HOST] = " of the host",
		[ONLY_NO_CGROUP] = " with no known cgroup",
	};

	if (place->pane == PANE_FLIGHT)
		return;
	for (size_t i = 0; i < place->filters.count; i++)
		words_add_flag(line, place->filters.items[i], true);
	event_text_add(line, onlys[place->only]);
}

/* These come first on their line, so that no long filter can hide them. */
static void add_doubts(struct event_text *line, const struct source *source)
{
	const struct totals *totals = &source->whole->totals;

	if (totals->lost) {
		event_text_number(line, "", totals->lost);
		event_text_add(line, " lost  ");
	}
	event_text_add(line, source->is_damaged ? "damaged  " : "");
	event_text_add(line, source->is_growing || source->is_paused || totals->ended ?
				     "" :
				     "cut short  ");
}

static void add_state(struct event_text *line, const struct source *source)
{
	if (source->feed) {
		event_text_add(line, source->is_paused	? "PAUSED (p follows)  " :
				     source->is_growing ? "LIVE (p pauses)  " :
							  "ENDED  ");
	} else if (source->is_growing) {
		event_text_add(line, "only the first ");
		event_text_add(line,
			       share_text(source->follower.offset, source->follower.size).text);
		event_text_add(line, " so far  ");
	}
}

static void draw_scope(const struct viewer *viewer)
{
	const struct source *source = &viewer->source;
	struct event_text line;
	char name[256];
	int x;

	line.len = 0;
	add_state(&line, source);
	x = terminal_text(1, 0, STYLE_TITLE, event_text_add(&line, ""), 0);
	line.len = 0;
	add_doubts(&line, source);
	x = terminal_text(1, x, STYLE_BAD, line.text, 0);
	line.len = 0;
	add_stretch(&line, viewer);
	add_filters(&line, &viewer->place);
	x = terminal_text(1, x, STYLE_PLAIN, line.text, 0);
	escape_fit(name, sizeof(name), basename(source->spec.path));
	if (source->reading.notebook.paths[0] && x + 2 + terminal_columns(name) <= terminal_width())
		terminal_text(1, terminal_width() - terminal_columns(name), STYLE_PLAIN, name, 0);
}

static int key_width(enum action action)
{
	return terminal_columns(bindings[action].key) + (int)strlen(bindings[action].word) + 3;
}

static void draw_keys(const enum action *actions)
{
	int y = terminal_height() - 1, x = 0;

	for (; *actions; x += key_width(*actions++))
		terminal_text(y, terminal_text(y, x, STYLE_TITLE, bindings[*actions].key, 0) + 1,
			      STYLE_BAR, bindings[*actions].word, 0);
}

/* A long one covers the foot of the pane. */
static void draw_message(const struct viewer *viewer, int last_y)
{
	int y = last_y + 1;
	size_t len;

	for (const char *rest = viewer->message; *rest && y > PANE_TOP; rest += wrap_length(rest))
		y--;
	for (const char *rest = viewer->message; *rest && y <= last_y; rest += len, y++) {
		len = wrap_length(rest);
		terminal_fill(y, 0, STYLE_PLAIN);
		draw_part(y, viewer->message_is_bad ? STYLE_BAD : STYLE_PLAIN, rest, len);
	}
}

void frame_draw(struct viewer *viewer, bool has_prompt)
{
	terminal_clear();
	if (viewer->is_loaded || viewer->page.title)
		frame_pane(viewer)->draw(viewer);
	draw_tabs(viewer);
	draw_scope(viewer);
	if (!has_prompt || viewer->message_is_bad)
		draw_message(viewer, terminal_height() - PANE_BOTTOM - has_prompt);
	if (!has_prompt)
		draw_keys(frame_pane(viewer)->main_keys(viewer));
}

enum action frame_click(struct viewer *viewer, struct input input)
{
	const enum action *action = frame_pane(viewer)->main_keys(viewer);
	int x = 0;

	for (enum pane_id pane = 0; !input.y && pane < PANE_FLIGHT; pane++) {
		x += tab_width(pane);
		if (input.x < x)
			return ACTION_TAB + pane;
	}
	for (; input.y == terminal_height() - 1 && *action; action++) {
		x += key_width(*action);
		if (input.x < x)
			return *action;
	}
	return ACTION_NONE;
}

bool frame_show_work(void *data, u64 done, u64 total)
{
	struct viewer *viewer = data;
	u64 now_ns = clock_ns(CLOCK_MONOTONIC);
	int y = terminal_height() - PANE_BOTTOM;
	char text[2 * NUMBER_SIZE];

	source_pump(&viewer->source);
	viewer->work_shown_ns = viewer->work_shown_ns ?: now_ns;
	if (!terminal_is_open() || now_ns - viewer->work_shown_ns < WORK_QUIET_NS)
		return true;
	viewer->work_shown_ns = now_ns;
	snprintf(text, sizeof(text), "Reading, at %s; Esc stops it",
		 share_text(min_u64(done, total), total).text);
	terminal_fill(y, 0, STYLE_PLAIN);
	terminal_text(y, 0, STYLE_TITLE, text, 0);
	terminal_show(0, -1);
	return !terminal_is_interrupted();
}
