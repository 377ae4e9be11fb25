// SPDX-License-Identifier: GPL-2.0
/* The viewer's life, and the keys that mean the same in every pane. */
#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "base/escape.h"
#include "viewer/state.h"
#include "viewer/words.h"

/* How often it looks for more events and for other viewers' notes, and how long it indexes at once. */
#define TICK_MS	   100
#define PUBLISH_NS (500 * NSEC_PER_MSEC)
#define GROW_NS	   (20 * NSEC_PER_MSEC)
/* A live screen that is slow to make gets at most one part in this many of the time. */
#define DUTY 5

const struct pane panes[PANE_COUNT] = {
	[PANE_OVERVIEW] = { "overview", "Overview", &overview_pane },
	[PANE_WAITS] = { "waits", "Waits", &list_pane, .list = LIST_OF_WAITS },
	[PANE_IOS] = { "io", "I/O", &list_pane, .list = LIST_OF_IOS },
	[PANE_FLOW] = { "flow", "Flow", &list_pane, .list = LIST_OF_FLOW },
	[PANE_PROCESSES] = { "processes", "Processes", &table_pane, .by = BY_PROCESS },
	[PANE_FILES] = { "files", "Files", &table_pane, .by = BY_FILE },
	[PANE_CONTAINERS] = { "containers", "Containers", &table_pane, .by = BY_CONTAINER },
	[PANE_DISKS] = { "disks", "Disks", &table_pane, .by = BY_DISK },
	[PANE_FLIGHT] = { "in-flight", "In flight", &list_pane, .list = LIST_OF_FLIGHT },
};

_Static_assert(ACTION_NEXT_TAB - ACTION_TAB == PANE_FLIGHT, "each tab has a key");

const char *viewer_pane_name(size_t index)
{
	return index < PANE_COUNT ? panes[index].name : NULL;
}

void viewer_say(struct viewer *viewer, const char *format, ...)
{
	char text[TYPED_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	escape_fit(viewer->message, sizeof(viewer->message), text);
	viewer->message_is_bad = false;
}

static void viewer_report(struct viewer *viewer, int ret)
{
	if (!ret)
		return;
	viewer_say(viewer, "%s", ret == STOPPED ? "Stopped; r reads again" : error_text());
	viewer->message_is_bad = true;
}

int viewer_load(struct viewer *viewer)
{
	int ret;

	if (!viewer->is_stale)
		return 0;
	viewer->is_stale = false;
	ret = panes[viewer->place.pane].kind->load(viewer);
	viewer->is_loaded = !ret;
	return ret;
}

/* The last time is due at once. */
static int viewer_publish(struct viewer *viewer)
{
	struct source *source = &viewer->source;
	u64 now_ns = clock_ns(CLOCK_MONOTONIC);
	int ret;

	if (source->is_paused || (source->is_growing && now_ns < viewer->publish_ns))
		return 0;
	viewer->has_grown = false;
	ret = source_publish(source);
	/* Of a file, only the overview of the whole goes by what has been indexed so far. */
	viewer->is_stale |= source->feed ||
			    (viewer->is_loaded && viewer->place.pane == PANE_OVERVIEW);
	ret = ret ?: viewer_load(viewer);
	viewer->publish_ns =
		now_ns + max_u64(PUBLISH_NS, DUTY * (clock_ns(CLOCK_MONOTONIC) - now_ns));
	/* Whoever stops the reading of a live screen does not want the next one at once. */
	source->is_paused |= source->feed && ret == STOPPED;
	return ret;
}

/* Returns whether the screen has to be drawn again. While the user types, the pane stays as it is. */
static bool viewer_tick(struct viewer *viewer, bool has_prompt)
{
	struct source *source = &viewer->source;
	u64 generation = source->generation;
	const char *message;
	bool has_changed;

	source_pump(source);
	viewer->has_grown |= source->is_growing;
	viewer_report(viewer, source_grow(source, GROW_NS));
	if (viewer->has_grown && !has_prompt)
		viewer_report(viewer, viewer_publish(viewer));
	has_changed = generation != source->generation;
	if (!has_prompt && viewer->notes_stamp != notebook_stamp(&source->reading.notebook)) {
		viewer_report(viewer, jots_load(viewer) ?: viewer_load(viewer));
		has_changed = true;
	}
	message = messages_take(&viewer->messages);
	if (message && !viewer->message_is_bad)
		snprintf(viewer->message, sizeof(viewer->message), "%s", message);
	return has_changed || message;
}

struct input viewer_wait(struct viewer *viewer, bool has_prompt)
{
	struct source *source = &viewer->source;
	struct input input;

	do {
		viewer->work_shown_ns = 0;
		if (viewer_tick(viewer, has_prompt))
			return terminal_read(0, -1);
		input = terminal_read(source->is_behind ? 0 : TICK_MS, source_pump(source));
	} while (!input.key);
	return input;
}

static int viewer_pause(struct viewer *viewer)
{
	struct source *source = &viewer->source;

	if (!source->feed) {
		viewer_say(viewer, "Only a live trace can be paused");
		return 0;
	}
	source->is_paused = !source->is_paused;
	viewer->publish_ns = 0;
	return viewer_publish(viewer);
}

static int viewer_filter(struct viewer *viewer)
{
	const struct strings *filters = &viewer->place.filters;
	struct strings words = { 0 };
	struct event_text line;
	int ret;

	line.len = 0;
	for (size_t i = 0; i < filters->count; i++)
		words_add_flag(&line, filters->items[i], false);
	event_text_add(&line, line.len ? " " : "");
	/* What is refused is offered again, to be put right. */
	while (prompt_ask(viewer, "Filter: ", line.text, sizeof(line.text)) == ANSWER_GIVEN) {
		ret = words_split(line.text, &words) ?: place_filter(viewer, &words);
		strings_deinit(&words);
		viewer->message_is_bad = false;
		viewer_report(viewer, ret);
		if (ret >= 0)
			return 0;
	}
	return 0;
}

static int viewer_search(struct viewer *viewer, struct input input)
{
	char text[TYPED_SIZE] = "", reason[128];
	int flags = REG_EXTENDED | REG_NOSUB | REG_ICASE, code;

	if (prompt_ask(viewer, "/", text, sizeof(text)) != ANSWER_GIVEN)
		return 0;
	if (strpbrk(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
		flags &= ~REG_ICASE;
	if (*text) {
		if (viewer->has_pattern)
			regfree(&viewer->pattern);
		code = regcomp(&viewer->pattern, text, flags);
		viewer->has_pattern = !code;
		if (code) {
			regerror(code, &viewer->pattern, reason, sizeof(reason));
			return fail("%s; a \\ before a sign makes it plain", reason);
		}
	}
	return viewer->has_pattern ? frame_pane(viewer)->act(viewer, ACTION_NEXT_MATCH, input) : 0;
}

static int viewer_go_to(struct viewer *viewer, const char *text)
{
	struct place *place = &viewer->place;
	u64 time_ns;
	int ret = source_parse_time(&viewer->source, text, &time_ns);

	if (ret)
		return ret;
	if (time_ns < place->from_ns || time_ns > place->to_ns)
		viewer_say(viewer,
			   "That is outside the chosen stretch; Esc goes back to a wider one");
	else if (time_ns < viewer->source.first_ns ||
		 (time_ns > viewer->source.last_ns && !viewer->source.is_growing))
		viewer_say(viewer, "That is outside the recording");
	place->spot = (struct spot){ time_ns, 0 };
	place->line = pane_height() / 2;
	viewer->is_stale = true;
	return 0;
}

static int viewer_ask_time(struct viewer *viewer)
{
	char text[128] = "";

	if (prompt_ask(viewer, "Go to time: ", text, sizeof(text)) != ANSWER_GIVEN || !*text)
		return 0;
	if (frame_pane(viewer) == &table_pane)
		place_open(viewer, PANE_IOS);
	return viewer_go_to(viewer, text);
}

static int viewer_ask_slow(struct viewer *viewer)
{
	char text[64] = "";

	if (prompt_ask(viewer, "Slow is at least (nothing for the slowest 1%): ", text,
		       sizeof(text)) != ANSWER_GIVEN)
		return 0;
	viewer->slow_ns = 0;
	if (*text && !parse_time(text, false, &viewer->slow_ns))
		return fail("'%s' is not a time with its unit, such as 500us, 10ms or 1s", text);
	return 0;
}

static int viewer_open_page(struct viewer *viewer, enum action action)
{
	const struct strings *messages = &viewer->messages.lines;
	struct strings lines = { 0 };
	int err = action == ACTION_HELP ? keys_help(&lines) : 0;

	for (size_t i = 0; action == ACTION_MESSAGES && i < messages->count && !err; i++)
		err = strings_add(&lines, "%s", messages->items[i]);
	page_open(viewer, action == ACTION_HELP ? "Keys" : "Messages", &lines);
	return err;
}

static void viewer_switch(struct viewer *viewer, enum action action)
{
	enum pane_id now = viewer->place.pane == PANE_FLIGHT ? PANE_IOS : viewer->place.pane;

	if (action == ACTION_NEXT_TAB || action == ACTION_LAST_TAB)
		place_open(viewer, (now + PANE_FLIGHT + (action == ACTION_NEXT_TAB ? 1 : -1)) %
					   PANE_FLIGHT);
	else
		place_open(viewer, action - ACTION_TAB);
}

/* A page keeps only its own keys, and any other closes it first. */
static bool page_takes(enum action action)
{
	return action_distance(action, 1) || action == ACTION_NONE || action == ACTION_REPAINT ||
	       action == ACTION_SUSPEND ||
	       (action >= ACTION_SEARCH && action <= ACTION_LAST_MATCH) || action == ACTION_PRESS ||
	       action == ACTION_RELEASE || action == ACTION_LEFT || action == ACTION_RIGHT;
}

static int viewer_act(struct viewer *viewer, enum action action, struct input input)
{
	if (viewer->page.title && !page_takes(action)) {
		page_close(viewer);
		if (action == ACTION_BACK || action == ACTION_OPEN || input.key == 'q')
			return 0;
	}
	if (action >= ACTION_OPEN && action != ACTION_RELEASE && !viewer->page.title)
		viewer->source.is_paused |= viewer->source.feed && viewer->source.is_growing;
	switch (action) {
	case ACTION_NONE:
		return 0;
	case ACTION_QUIT:
		viewer->is_done = true;
		return 0;
	case ACTION_HELP:
	case ACTION_MESSAGES:
		return viewer_open_page(viewer, action);
	case ACTION_TAB ... ACTION_LAST_TAB:
		viewer_switch(viewer, action);
		return 0;
	case ACTION_REPAINT:
		terminal_repaint();
		viewer->is_stale = true;
		return 0;
	case ACTION_SUSPEND:
		terminal_suspend();
		return 0;
	case ACTION_PAUSE:
		return viewer_pause(viewer);
	case ACTION_FILTER:
		return viewer_filter(viewer);
	case ACTION_TIME:
		return viewer_ask_time(viewer);
	case ACTION_SET_SLOW:
		return viewer_ask_slow(viewer);
	case ACTION_COMMAND:
		return command_show(viewer);
	case ACTION_NEXT_MATCH:
	case ACTION_LAST_MATCH:
		if (!viewer->has_pattern)
			return fail("nothing has been looked for yet; / does that");
		break;
	default:
		break;
	}
	if (!viewer->is_loaded && !viewer->page.title)
		return action == ACTION_BACK ? place_go_back(viewer) : 0;
	if (action == ACTION_SEARCH)
		return viewer_search(viewer, input);
	return frame_pane(viewer)->act(viewer, action, input);
}

static void viewer_loop(struct viewer *viewer)
{
	while (!viewer->is_done) {
		enum action action;
		struct input input;

		viewer_report(viewer, viewer_load(viewer));
		frame_draw(viewer, false);
		terminal_show(0, -1);
		input = viewer_wait(viewer, false);
		if (input.key == INPUT_GONE)
			break;
		action = input.is_pasted ? ACTION_NONE : key_action(input.key);
		if (action == ACTION_PRESS)
			action = frame_click(viewer, input) ?: action;
		if (action == ACTION_NARROW)
			action = ACTION_OPEN;
		if (action && action != ACTION_RELEASE)
			viewer_say(viewer, "%s", "");
		viewer_report(viewer, viewer_act(viewer, action, input));
	}
}

/* Whatever is wrong with the command line shows here, before the screen is taken. */
static int viewer_start(struct viewer *viewer)
{
	const struct viewer_spec *spec = viewer->spec;
	struct reading_spec *input = spec->input;
	struct source *source = &viewer->source;
	enum pane_id pane = spec->pane;
	int ret = 0;

	for (size_t i = 0; i < PANE_COUNT; i++)
		viewer->table.sorts[i] = MEASURE_COUNT;
	if (spec->sort && panes[pane].kind != &table_pane)
		return fail_usage(
			"--sort is for a table; add --open processes, files, containers or disks");
	if (spec->sort)
		ret = sort_parse(spec->sort, grouping_any_measures(&GROUPING(panes[pane].by)),
				 &viewer->table.sorts[pane]);
	if (!ret && spec->trace) {
		ret = feed_start(&viewer->feed, spec->trace, spec->trace_data, input->path);
		if (ret || !viewer->feed.has_begun)
			return ret ?: STOPPED;
		source->feed = &viewer->feed;
		input->path = input->path ?: viewer->feed.path;
	}
	source->history_size = spec->history_size;
	source->goes_on = frame_show_work;
	source->data = viewer;
	ret = ret ?: source_open(source, input);
	viewer->own_notes = source->reading.notes.nr_files;
	ret = ret ?: jots_load(viewer) ?: place_start(viewer, spec->trace ? NULL : input->filter);
	ret = ret ?: spec->at ? viewer_go_to(viewer, spec->at) : 0;
	place_open(viewer, pane == PANE_FLIGHT ? PANE_IOS : pane);
	return ret;
}

static void viewer_destroy(struct viewer *viewer)
{
	page_close(viewer);
	table_clear_rows(viewer);
	window_clear(&viewer->list.window);
	folds_reset(&viewer->list.folds, 0);
	overview_clear_own(viewer);
	if (viewer->has_pattern)
		regfree(&viewer->pattern);
	place_forget_all(viewer);
	source_close(&viewer->source);
	strings_deinit(&viewer->commands);
	free(viewer);
}

int viewer_run(const struct viewer_spec *spec)
{
	struct viewer *viewer = calloc(1, sizeof(*viewer));
	int status, ret;

	if (!viewer)
		return fail_memory();
	viewer->spec = spec;
	ret = terminal_check() ?: messages_open(&viewer->messages) ?: viewer_start(viewer);
	ret = ret ?: terminal_open(spec->color);
	if (!ret && spec->pane == PANE_FLIGHT)
		viewer_report(viewer, viewer_load(viewer) ?: list_open_flight(viewer));
	if (!ret)
		viewer_loop(viewer);
	terminal_close();
	status = feed_stop(&viewer->feed);
	messages_close(&viewer->messages);
	for (size_t i = 0; i < viewer->commands.count; i++)
		printf("%s\n", viewer->commands.items[i]);
	fflush(stdout);
	if (jots_finish(viewer) && ret >= 0)
		ret = fail(
			"those notes could not be saved; put them in a file, and give it to --notes");
	viewer_destroy(viewer);
	terminal_pass_signal();
	return ret < 0 ? ret : status;
}
