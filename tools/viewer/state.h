/* SPDX-License-Identifier: GPL-2.0 */
/* What the viewer's own files share. A function that returns an int may also return STOPPED. */
#ifndef VIEWER_STATE_H
#define VIEWER_STATE_H

#include <regex.h>

#include "analysis/report_model.h"
#include "viewer/keys.h"
#include "viewer/messages.h"
#include "viewer/viewer.h"
#include "viewer/window.h"

/* The screen has the tabs and the scope, then a pane, then a message and the keys. */
#define PANE_TOP    2
#define PANE_BOTTOM 2

#define PLACES_MAX 64
#define TYPED_SIZE 4096

enum pane_id {
	PANE_OVERVIEW,
	PANE_WAITS,
	PANE_IOS,
	PANE_FLOW,
	PANE_PROCESSES,
	PANE_FILES,
	PANE_CONTAINERS,
	PANE_DISKS,
	PANE_FLIGHT, /* it has no tab */
	PANE_COUNT
};

/* What is shown, and where the cursor is. Going back restores one. */
struct place {
	enum pane_id pane;
	u64 from_ns, to_ns;	/* the stretch */
	struct strings filters; /* as struct filter_spec lists them, with none of time */
	enum only only;
	struct spot spot;
	struct list flight;
	size_t row; /* in a table */
	int line;   /* of the cursor, among the pane's rows */
};

struct viewer;

struct pane_kind {
	/* Makes it show viewer->place. */
	int (*load)(struct viewer *viewer);
	void (*draw)(struct viewer *viewer);
	int (*act)(struct viewer *viewer, enum action action, struct input input);
	/* They end in ACTION_NONE. */
	const enum action *(*main_keys)(const struct viewer *viewer);
};

extern const struct pane_kind overview_pane, list_pane, table_pane, page_pane;

struct pane {
	const char *name, *title;
	const struct pane_kind *kind;
	enum list_kind list;
	enum by by;
};

extern const struct pane panes[PANE_COUNT];

/* Text that covers the pane until it is closed. */
struct page {
	const char *title; /* NULL if none is open */
	struct strings lines;
	size_t top;	/* among the lines of the screen that they take */
	bool has_match; /* which is at the top */
};

/* A filter, and all that it points into. */
struct chosen {
	struct strings words;
	struct filter_spec spec;
	struct filter filter;
};

struct viewer {
	const struct viewer_spec *spec;
	struct feed feed;
	struct source source;
	struct messages messages;
	struct chosen *chosen; /* or NULL */

	struct place place, earlier[PLACES_MAX];
	size_t nr_earlier;
	u64 scope; /* grows when the stretch or the filters change */
	bool is_stale, is_loaded, is_done;
	bool has_grown;		  /* the source may have more than it has published */
	char message[TYPED_SIZE]; /* escaped */
	bool message_is_bad;
	u64 work_shown_ns, publish_ns;

	struct {
		struct overview *own; /* of a stretch or a filter */
		u64 scope;
		enum timed timed;
		u64 mark_ns; /* where a selection began, or 0 */
		bool is_dragging;
		int chart_y;
	} overview;
	struct {
		struct window window;
		size_t cursor;
		int skip; /* columns */
		struct folds folds;
		bool is_before; /* the cursor is not on the row at its spot, but just before it */
	} list;
	struct {
		struct report_model *model;
		u64 columns; /* MEASURE_BITs */
		const struct group **rows;
		size_t count;
		u64 scope;
		enum pane_id pane;
		enum measure_id sorts[PANE_COUNT]; /* MEASURE_COUNT leaves a table its own */
		bool is_inverted;
	} table;
	struct page page;

	regex_t pattern;
	bool has_pattern;
	u64 slow_ns; /* as the user has set it, or 0 */

	size_t own_notes; /* the first of the notes' files that are the notebook's */
	u64 notes_stamp;
	struct jot *unsaved;
	size_t nr_unsaved;
	struct strings commands; /* to print at the end */
};

static inline int pane_height(void)
{
	int height = terminal_height() - PANE_TOP - PANE_BOTTOM;

	return height < 2 ? 2 : height;
}

/* What was worked out under another value of this is out of date. It is never 0. */
static inline u64 viewer_scope(const struct viewer *viewer)
{
	return viewer->scope + viewer->source.generation;
}

/* viewer.c. The text of a message is not yet escaped. */
void viewer_say(struct viewer *viewer, const char *format, ...) __printf(2, 3);
/* Keeps the source up to date until there is a key. */
struct input viewer_wait(struct viewer *viewer, bool has_prompt);
int viewer_load(struct viewer *viewer);

/* frame.c */
const struct pane_kind *frame_pane(const struct viewer *viewer);
/* If it @has_prompt, the two lines at the bottom are left to that. */
void frame_draw(struct viewer *viewer, bool has_prompt);
/* What a click on the tabs or the keys means, or ACTION_NONE. */
enum action frame_click(struct viewer *viewer, struct input input);
/* For struct source. */
bool frame_show_work(void *viewer, u64 done, u64 total);

/* places.c. Each that changes the scope first remembers the place. */
int place_remember(struct viewer *viewer);
int place_go_back(struct viewer *viewer);
void place_open(struct viewer *viewer, enum pane_id pane);
int place_narrow(struct viewer *viewer, u64 from_ns, u64 to_ns);
/* Takes the place of all the filters. @words become the viewer's, also on failure. */
int place_filter(struct viewer *viewer, struct strings *words);
/* Adds filters, each given as in place->filters, in the place of those that have the same flags. */
int place_add_filters(struct viewer *viewer, const struct strings *more);
int place_start(struct viewer *viewer, const struct filter_spec *filter);
void place_forget_all(struct viewer *viewer);

enum answer {
	ANSWER_GIVEN,
	ANSWER_DROPPED,
	ANSWER_CUT_OFF, /* by the viewer's end */
};

/* prompt.c. @text has @size bytes, and is what the user begins with. */
enum answer prompt_ask(struct viewer *viewer, const char *label, char *text, size_t size);
bool prompt_confirm(struct viewer *viewer, const char *question);

/* jots.c: the notes that are written here. @row is the cursor's, of @list. */
int jots_load(struct viewer *viewer);
int jots_add(struct viewer *viewer, u64 time_ns, u32 tid);
int jots_change(struct viewer *viewer, const struct list *list, const struct window_row *row,
		bool deletes);
/* Returns how many are still not saved, after printing them. */
size_t jots_finish(struct viewer *viewer);

/* page.c. It takes over @lines. */
void page_open(struct viewer *viewer, const char *title, struct strings *lines);
void page_close(struct viewer *viewer);
/* How many bytes of @text go in a line of the screen. It breaks after a space if it can. */
size_t wrap_length(const char *text);
void draw_part(int y, enum style style, const char *text, size_t len);

/* command.c: opens a page with the command lines of this place. */
int command_show(struct viewer *viewer);

/* overview.c. After the first, the second is of the present stretch and filters. */
int overview_prepare(struct viewer *viewer);
const struct heatmap *overview_heat(const struct viewer *viewer);
void overview_clear_own(struct viewer *viewer);
extern const char *const timed_names[TIMED_COUNT];

/* list.c and table.c */
int list_open_flight(struct viewer *viewer);
void table_clear_rows(struct viewer *viewer);
enum measure_id table_sort(const struct viewer *viewer);

#endif
