// SPDX-License-Identifier: GPL-2.0
/* The panes that have a table, as 'report --by' prints it. */
#include <limits.h>
#include <stdio.h>

#include "base/array.h"
#include "output/stats/stats_table.h"
#include "viewer/state.h"

#define NAME_ROOM 24
#define CELL_MIN  7

/* The name is the last column, since it can be of any length. */
struct layout {
	struct stats_table table;
	enum measure_id ids[MEASURE_COUNT];
	size_t count, sorted;
	size_t first, end; /* those besides the name that fit on the screen */
};

static struct groups *table_groups(const struct viewer *viewer)
{
	return &viewer->table.model->tables[panes[viewer->table.pane].by];
}

enum measure_id table_sort(const struct viewer *viewer)
{
	return viewer->table.sorts[viewer->place.pane];
}

void table_clear_rows(struct viewer *viewer)
{
	if (viewer->table.model)
		report_model_deinit(viewer->table.model);
	free(viewer->table.model);
	free(viewer->table.rows);
	viewer->table.model = NULL;
	viewer->table.rows = NULL;
	viewer->table.count = 0;
}

static int table_list_rows(struct viewer *viewer)
{
	struct groups *groups = table_groups(viewer);
	const struct group *rest = &groups->rest, **rows;
	size_t count = groups_count(groups), at = 0;

	rows = reallocarray(viewer->table.rows, count + 1, sizeof(const struct group *));
	if (!rows)
		return fail_memory();
	for (const struct group *group = groups->table; group; group = group->hh.next, at++)
		rows[viewer->table.is_inverted ? count - 1 - at : at] = group;
	rows[count] = rest;
	viewer->table.rows = rows;
	viewer->table.count = count + !!groups->folded;
	viewer->table.columns = stats_table_usual_columns(groups, viewer->source.begin.flags);
	return 0;
}

static int table_load(struct viewer *viewer)
{
	const struct place *place = &viewer->place;
	struct scan scan = { .from_ns = place->from_ns, .to_ns = place->to_ns, .is_whole = true };
	int ret = source_reach(&viewer->source, UINT64_MAX);

	if (ret || (viewer->table.model && viewer->table.scope == viewer_scope(viewer) &&
		    viewer->table.pane == place->pane))
		return ret;
	table_clear_rows(viewer);
	viewer->table.model = malloc(sizeof(*viewer->table.model));
	if (!viewer->table.model)
		return fail_memory();
	viewer->table.scope = viewer_scope(viewer);
	viewer->table.pane = place->pane;
	report_model_init(viewer->table.model, BY_BIT(panes[place->pane].by), table_sort(viewer),
			  0);
	scan.view = &viewer->table.model->view;
	ret = source_scan(&viewer->source, &scan) ?: table_list_rows(viewer);
	if (ret)
		table_clear_rows(viewer);
	return ret;
}

static int column_width(enum measure_id id)
{
	size_t least = measures[id].unit == UNIT_CAUSE	   ? strlen(cause_name(CAUSE_DIRTY_LIMIT)) :
		       measures[id].unit == UNIT_BYTE_RATE ? CELL_MIN + 4 :
		       measures[id].unit == UNIT_COUNT	   ? CELL_MIN + 1 :
							     CELL_MIN + 2;

	return (int)max_u64(least, strlen(measures[id].title) + 1) + 1;
}

/* It leaves out columns at the end, and if it must show the sorted one, at the start. */
static struct layout table_layout(const struct viewer *viewer)
{
	const struct report_model *model = viewer->table.model;
	struct layout layout = { .table = { .groups = table_groups(viewer),
					    .from_ns = model->from_ns,
					    .to_ns = model->to_ns } };
	enum measure_id sort = layout.table.groups->sort;
	int room = terminal_width() - NAME_ROOM;

	for (enum measure_id id = MEASURE_NAME + 1; id < MEASURE_COUNT; id++)
		if (id == sort || (viewer->table.columns & MEASURE_BIT(id)))
			layout.ids[layout.count++] = id;
	layout.ids[layout.count] = MEASURE_NAME;
	while (layout.ids[layout.sorted] != sort)
		layout.sorted++;
	for (; layout.end < layout.count; layout.end++) {
		room -= column_width(layout.ids[layout.end]);
		while (room < 0 && sort && layout.end <= layout.sorted && layout.first < layout.end)
			room += column_width(layout.ids[layout.first++]);
		if (room < 0)
			break;
	}
	return layout;
}

static void draw_heading(const struct viewer *viewer, const struct layout *layout)
{
	const char *arrow = viewer->table.is_inverted ? "\u25b2" : "\u25bc";
	char text[3 * NUMBER_SIZE];
	int x = 0;

	terminal_fill(PANE_TOP, 0, STYLE_BAR);
	for (size_t i = layout->first; i < layout->end; i++) {
		snprintf(text, sizeof(text), "%*s%s", column_width(layout->ids[i]) - 1,
			 measures[layout->ids[i]].title, i == layout->sorted ? arrow : " ");
		x = terminal_text(PANE_TOP, x, STYLE_BAR, text, 0);
	}
	snprintf(text, sizeof(text), " %s%s",
		 grouping_key_name(&layout->table.groups->by, 0, true).text,
		 layout->sorted == layout->count ? arrow : "");
	terminal_text(PANE_TOP, x, STYLE_BAR, text, 0);
}

/* Valid until the next call. */
static char *row_name(const struct viewer *viewer, const struct group *group)
{
	static char name[ESCAPE_FIT_MAX];
	struct event_text words;

	escape_fit(name, sizeof(name), row_label(&words, &table_groups(viewer)->by, group));
	return name;
}

static void draw_row(const struct viewer *viewer, const struct layout *layout, int y, size_t index)
{
	enum style style = index == viewer->place.row ? STYLE_CURSOR : STYLE_PLAIN;
	const struct group *group = viewer->table.rows[index];
	char text[3 * NUMBER_SIZE], *name = row_name(viewer, group);
	int x = 0;

	terminal_fill(y, 0, style);
	for (size_t i = layout->first; i < layout->end; i++) {
		snprintf(text, sizeof(text), "%*s ", column_width(layout->ids[i]) - 1,
			 stats_table_cell(&layout->table, group, layout->ids[i]).text);
		x = terminal_text(y, x, style, text, 0);
	}
	*utf8_shorten(name, name + strlen(name), within(terminal_width() - x - 1, INT_MAX)) = '\0';
	terminal_text(y, x + 1, style, name, 0);
}

static void table_draw(struct viewer *viewer)
{
	struct layout layout = table_layout(viewer);
	struct place *place = &viewer->place;
	long rows = pane_height() - 1, count = (long)viewer->table.count, top;

	place->row = within((long)place->row, count - 1);
	top = within((long)place->row - within(place->line, rows - 1), count - rows);
	place->line = (int)((long)place->row - top);
	draw_heading(viewer, &layout);
	if (!count)
		terminal_text(PANE_TOP + 1, 0, STYLE_PLAIN,
			      "There is nothing to count, in this stretch and with these filters.",
			      0);
	for (int line = 0; line < rows && top + line < count; line++)
		draw_row(viewer, &layout, PANE_TOP + 1 + line, top + line);
}

/* The rows that found no room were chosen by the old order, so such a table is made again. */
static int table_sort_by(struct viewer *viewer, enum measure_id id, bool is_inverted)
{
	struct groups *groups = table_groups(viewer);

	viewer->table.sorts[viewer->place.pane] = id;
	viewer->table.is_inverted = is_inverted;
	viewer->place.row = 0;
	if (groups->folded && id != groups->sort) {
		viewer->table.scope = 0;
		viewer->is_stale = true;
		return 0;
	}
	groups->sort = id;
	groups_sort(groups);
	return table_list_rows(viewer);
}

/* As a glob that matches only itself. */
static int add_path(struct strings *filters, const char *path)
{
	struct event_text glob;

	glob.len = 0;
	for (; *path; path++) {
		event_text_add(&glob, strchr("*?[\\", *path) ? "\\" : "");
		event_text_bytes(&glob, path, 1);
	}
	return strings_add(filters, "--path %s", glob.text);
}

/* Gives the filters that pick a row, or else what stands in for them. */
static int row_filters(enum by by, const struct part *part, struct strings *filters,
		       enum only *only)
{
	const char *name = part->texts[by == BY_CONTAINER ? PART_ALIAS : PART_NAME];

	if (by == BY_DISK)
		return name ? strings_add(filters, "--disk %s", name) :
			      strings_add(filters, "--disk %u:%u", part->number >> 20,
					  part->number & 0xfffff);
	if (name && by == BY_PROCESS)
		return strings_add(filters, "--pid %u", part->number) ?:
			       strings_add(filters, "--no-children");
	if (name)
		return by == BY_FILE ? add_path(filters, name) :
				       strings_add(filters, "--container %s", name);
	if (by == BY_FILE)
		*only = ONLY_NO_FILE;
	else if (by == BY_PROCESS || part->is_unowned)
		*only = ONLY_NO_OWNER;
	else
		*only = part->is_host ? ONLY_HOST : ONLY_NO_CGROUP;
	return 0;
}

static int table_open_row(struct viewer *viewer)
{
	const struct group *group = viewer->table.rows[viewer->place.row];
	enum pane_id pane = group->ios || group->shared ? PANE_IOS :
			    group->waits		? PANE_WAITS :
							  PANE_FLOW;
	struct strings filters = { 0 };
	enum only only = ONLY_ANY;
	int ret;

	if (group == &table_groups(viewer)->rest)
		return fail("this sums the rows that found no room; a filter makes room");
	ret = row_filters(panes[viewer->place.pane].by, &group->parts[0], &filters, &only);
	ret = ret ?: only ? place_remember(viewer) : place_add_filters(viewer, &filters);
	strings_deinit(&filters);
	if (ret)
		return ret;
	place_open(viewer, pane);
	viewer->place.only = only;
	viewer->place.spot = (struct spot){ 0 };
	return 0;
}

static int table_search(struct viewer *viewer, int step)
{
	for (size_t row = viewer->place.row + step; row < viewer->table.count; row += step) {
		if (!regexec(&viewer->pattern, row_name(viewer, viewer->table.rows[row]), 0, NULL,
			     0)) {
			viewer->place.row = row;
			viewer->place.line = pane_height() / 2;
			return 0;
		}
	}
	return fail("No %s match", step < 0 ? "earlier" : "later");
}

static int table_click_heading(struct viewer *viewer, const struct layout *layout, int x)
{
	size_t at = layout->first;

	while (at < layout->end && (x -= column_width(layout->ids[at])) >= 0)
		at++;
	at = at < layout->end ? at : layout->count;
	return table_sort_by(viewer, layout->ids[at],
			     at == layout->sorted && !viewer->table.is_inverted);
}

static int table_act(struct viewer *viewer, enum action action, struct input input)
{
	struct layout layout = table_layout(viewer);
	struct place *place = &viewer->place;
	long by = action_distance(action, pane_height() - 1);
	size_t columns = layout.count + 1;

	switch (action) {
	case ACTION_BACK:
		return place_go_back(viewer);
	case ACTION_LEFT:
	case ACTION_SORT_LEFT:
		return table_sort_by(viewer, layout.ids[(layout.sorted + columns - 1) % columns],
				     false);
	case ACTION_RIGHT:
	case ACTION_SORT_RIGHT:
		return table_sort_by(viewer, layout.ids[(layout.sorted + 1) % columns], false);
	case ACTION_INVERT:
		return table_sort_by(viewer, layout.ids[layout.sorted], !viewer->table.is_inverted);
	case ACTION_NEXT_MATCH:
	case ACTION_LAST_MATCH:
		return table_search(viewer, action == ACTION_NEXT_MATCH ? 1 : -1);
	case ACTION_PRESS:
		if (input.y == PANE_TOP)
			return table_click_heading(viewer, &layout, input.x);
		if (input.y < PANE_TOP || input.y >= PANE_TOP + pane_height())
			return 0;
		by = input.y - PANE_TOP - 1 - place->line;
		break;
	default:
		break;
	}
	if ((action == ACTION_OPEN || (action == ACTION_PRESS && !by)) && viewer->table.count)
		return table_open_row(viewer);
	if (action >= ACTION_NEXT_SLOW && action <= ACTION_DELETE_NOTE)
		return fail("that is for a list of events; Enter opens those of this row");
	place->row = within((long)place->row + by, (long)viewer->table.count - 1);
	if (action == ACTION_UP || action == ACTION_DOWN || action == ACTION_PRESS)
		place->line += (int)by;
	return 0;
}

static const enum action *table_keys(const struct viewer *viewer)
{
	static const enum action keys[] = { ACTION_HELP,   ACTION_QUIT,	      ACTION_OPEN,
					    ACTION_BACK,   ACTION_SORT_RIGHT, ACTION_SEARCH,
					    ACTION_FILTER, ACTION_COMMAND,    ACTION_NONE };

	return keys;
}

const struct pane_kind table_pane = { table_load, table_draw, table_act, table_keys };
