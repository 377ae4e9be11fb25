// SPDX-License-Identifier: GPL-2.0
/* A page of text, such as the help or an event's details. Its long lines are wrapped. */
#include <limits.h>

#include "base/error.h"
#include "viewer/state.h"

/* Goes through the lines of the screen that a page takes. */
struct wrapping {
	const struct strings *lines;
	size_t index;
	const char *text;
	size_t len;
};

void page_close(struct viewer *viewer)
{
	strings_deinit(&viewer->page.lines);
	viewer->page = (struct page){ 0 };
}

void page_open(struct viewer *viewer, const char *title, struct strings *lines)
{
	page_close(viewer);
	viewer->page.title = title;
	viewer->page.lines = *lines;
	*lines = (struct strings){ 0 };
}

size_t wrap_length(const char *text)
{
	size_t len = terminal_fitting(text, terminal_width());
	const char *space = text[len] ? memrchr(text, ' ', len) : NULL;

	if (space && space > text + len / 2)
		return space + 1 - text;
	return len ?: strlen(text);
}

void draw_part(int y, enum style style, const char *text, size_t len)
{
	terminal_text(y, 0, style, strndupa(text, min_u64(len, EVENT_TEXT_SIZE)), 0);
}

static bool wrapping_next(struct wrapping *at)
{
	if (at->text && at->text[at->len])
		at->text += at->len;
	else if (at->index < at->lines->count)
		at->text = at->lines->items[at->index++];
	else
		return false;
	at->len = wrap_length(at->text);
	return true;
}

static long page_length(const struct page *page)
{
	struct wrapping at = { .lines = &page->lines };
	long count = 0;

	while (wrapping_next(&at))
		count++;
	return count;
}

static void page_draw(struct viewer *viewer)
{
	struct page *page = &viewer->page;
	struct wrapping at = { .lines = &page->lines };
	long rows = pane_height() - 1, length = page_length(page);
	int x;

	page->top = within((long)page->top, length - (page->has_match ? 1 : rows));
	terminal_fill(PANE_TOP, 0, STYLE_BAR);
	x = terminal_text(PANE_TOP, 0, STYLE_BAR, page->title, 0);
	if ((long)page->top + rows < length)
		terminal_text(PANE_TOP, x, STYLE_BAR, " (there is more below)", 0);
	for (long row = -(long)page->top; row < rows && wrapping_next(&at); row++)
		if (row >= 0)
			draw_part(PANE_TOP + 1 + (int)row, STYLE_PLAIN, at.text, at.len);
}

/* Puts the line that matches at the top. */
static int page_search(struct viewer *viewer, bool is_backwards)
{
	struct page *page = &viewer->page;
	struct wrapping at = { .lines = &page->lines };
	size_t found = SIZE_MAX;

	for (size_t row = 0; wrapping_next(&at); row++)
		if ((is_backwards ? row < page->top : row > page->top && found == SIZE_MAX) &&
		    at.text == page->lines.items[at.index - 1] &&
		    !regexec(&viewer->pattern, at.text, 0, NULL, 0))
			found = row;
	if (found == SIZE_MAX)
		return fail("No %s match", is_backwards ? "earlier" : "later");
	page->top = found;
	page->has_match = true;
	return 0;
}

static int page_act(struct viewer *viewer, enum action action, struct input input)
{
	struct page *page = &viewer->page;

	if (action == ACTION_NEXT_MATCH || action == ACTION_LAST_MATCH)
		return page_search(viewer, action == ACTION_LAST_MATCH);
	page->has_match = false;
	page->top = within((long)page->top + action_distance(action, pane_height() - 1), LONG_MAX);
	return 0;
}

static const enum action *page_keys(const struct viewer *viewer)
{
	static const enum action keys[] = { ACTION_HELP, ACTION_BACK, ACTION_PAGE_DOWN,
					    ACTION_SEARCH, ACTION_NONE };

	return keys;
}

const struct pane_kind page_pane = { .draw = page_draw, .act = page_act, .main_keys = page_keys };
