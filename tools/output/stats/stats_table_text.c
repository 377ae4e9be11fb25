// SPDX-License-Identifier: GPL-2.0
/* Tables of statistics as text. The names come last, since they can be of any length. */
#include <stdio.h>

#include "analysis/callers.h"
#include "base/escape.h"
#include "base/utf8.h"
#include "output/rows.h"
#include "output/stats/stats_table.h"

#define GAP 2
/* On a narrow screen, columns give way until a name has this many. */
#define NAME_ROOM 20
/* The first of two names is padded to at most this many. */
#define FIRST_WIDTH_MAX 60
/* Deeper forks of a tree are indented no further. */
#define INDENT_MAX 64

static size_t steady_width(enum measure_id id)
{
	if (measures[id].unit == UNIT_CAUSE)
		return strlen(cause_name(CAUSE_DIRTY_LIMIT));
	return measures[id].unit == UNIT_BYTE_RATE ? 10 : 6;
}

/* Sets the width of each column that is shown, and returns the room left for the names. */
static size_t stats_table_lay_out(const struct stats_table *table, int widths[MEASURE_COUNT])
{
	enum measure_id sort = table->groups->sort;
	u64 columns = (table->columns | MEASURE_BIT(sort)) & ~MEASURE_BIT(MEASURE_NAME);
	size_t used = 0, name_room = NAME_ROOM * grouping_count(&table->groups->by);

	for (enum measure_id id = 0; id < MEASURE_COUNT; id++) {
		size_t width = strlen(measures[id].title);
		const struct group *group = NULL;
		u64 shown = 0;

		if (!(columns & MEASURE_BIT(id)))
			continue;
		while ((group = stats_table_next(table, group, &shown)))
			width = max_u64(width, strlen(stats_table_cell(table, group, id).text));
		/* On a screen, columns should not move with each refresh. */
		if (table->periodic)
			width = max_u64(width, steady_width(id));
		widths[id] = (int)width;
		used += width + GAP;
	}
	if (!table->width)
		return SIZE_MAX;
	for (enum measure_id id = MEASURE_COUNT - 1; id && used + name_room > table->width; id--) {
		if (widths[id] && (id != sort || used >= table->width / 2 + NAME_ROOM)) {
			used -= widths[id] + GAP;
			widths[id] = 0;
		}
	}
	return table->width - min_u64(used, table->width);
}

void stats_table_text_footer(const struct stats_table *table, u64 shown)
{
	const struct groups *groups = table->groups;
	size_t room = table->width ?: SIZE_MAX;
	char line[160];

	if (shown < groups_count(groups)) {
		snprintf(line, sizeof(line), "and %llu more", groups_count(groups) - shown);
		out_fitted(table->out, line, room);
		out_string(table->out, "\n");
	}
	if (groups->folded) {
		snprintf(line, sizeof(line),
			 "[others] sums %llu rows that found no room; a filter makes room",
			 groups->folded);
		out_fitted(table->out, line, room);
		out_string(table->out, "\n");
	}
}

/* Of the column of the first of two names. On a screen it has at most half of @room. */
static size_t stats_table_first_width(const struct stats_table *table, size_t room)
{
	const struct grouping *by = &table->groups->by;
	size_t width = strlen(grouping_key_name(by, 0, true).text);
	char escaped[4 * FIRST_WIDTH_MAX];
	const struct group *group = NULL;
	struct event_text words;
	u64 shown = 0;

	while ((group = stats_table_next(table, group, &shown))) {
		size_t len =
			escape_fit(escaped, sizeof(escaped), row_part_label(&words, by, group, 0));

		width = max_u64(width, utf8_width(escaped, escaped + len));
	}
	return min_u64(min_u64(width, FIRST_WIDTH_MAX), room / 2);
}

/* Ends with a gap. Unless it is @cut, a wider text pushes the next one along. */
static void put_padded(struct out *out, const char *text, size_t width, bool cut)
{
	size_t len = strlen(text);
	char *start = out_begin(out, len * ESCAPE_GROWTH + ESCAPE_EXTRA + width + GAP);
	char *end = utf8_shorten(start, escape_text(start, text, len), cut ? width : SIZE_MAX);
	size_t pad = width - min_u64(utf8_width(start, end), width) + GAP;

	memset(end, ' ', pad);
	out_end(out, end + pad);
}

/* Its functions stand one beneath another. The names' column begins at @margin. */
static void put_branch(struct out *out, const struct group *branch, size_t margin)
{
	int indent = 2 * (int)min_u64(branch->parts[0].number, INDENT_MAX);
	const char *lines = branch->parts[0].texts[PART_NAME];

	out_printf(out, "%*s%s", indent - (indent ? 2 : 0), "", indent ? "- " : "");
	for (;;) {
		size_t len = strcspn(lines, "\n");

		out_end(out, escape_text(out_begin(out, CELL_SIZE), lines, len));
		if (!lines[len])
			break;
		lines += len + 1;
		out_printf(out, "\n%*s", (int)margin + indent, "");
	}
	out_string(out, branch->partial ? " (partial)" : "");
}

/* Returns how many rows it has shown. */
static u64 stats_table_text_rows(const struct stats_table *table)
{
	int widths[MEASURE_COUNT] = { 0 };
	size_t room = stats_table_lay_out(table, widths);
	const struct grouping *by = &table->groups->by;
	size_t first = by->is_pair ? stats_table_first_width(table, room) : 0;
	const struct group *group = NULL;
	struct out *out = table->out;
	struct event_text words;
	size_t margin = 0;
	u64 shown = 0;

	for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
		margin += widths[id] ? widths[id] + GAP : 0;
	room -= by->is_pair ? min_u64(first + GAP, room) : 0;
	out_string(out, table->color ? BOLD : "");
	for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
		if (widths[id])
			out_printf(out, "%*s%*s", widths[id], measures[id].title, GAP, "");
	if (by->is_pair)
		put_padded(out, grouping_key_name(by, 0, true).text, first, table->width);
	out_fitted(out, grouping_key_name(by, by->is_pair, true).text, room);
	out_string(out, table->color ? PLAIN "\n" : "\n");
	while ((group = stats_table_next(table, group, &shown))) {
		for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
			if (widths[id])
				out_printf(out, "%*s%*s", widths[id],
					   stats_table_cell(table, group, id).text, GAP, "");
		if (by->is_pair)
			put_padded(out, row_part_label(&words, by, group, 0), first, table->width);
		if (table->is_tree && !group->is_rest)
			put_branch(out, group, margin);
		else
			out_fitted(out, row_part_label(&words, by, group, by->is_pair), room);
		out_string(out, "\n");
	}
	return shown;
}

void stats_table_text(const struct stats_table *table)
{
	stats_table_text_footer(table, stats_table_text_rows(table));
}

int stats_table_text_or_tree(const struct stats_table *table)
{
	const struct groups *stacks = table->groups;
	struct stats_table branches = *table;
	struct groups tree = { 0 };
	int err;

	if (grouping_bits(&stacks->by) != BY_BIT(BY_STACK)) {
		stats_table_text(table);
		return 0;
	}
	err = callers_fill(&tree, stacks, table->limit) ?:
		      group_merge(&tree.rest, &stacks->rest, &tree.bytes);
	tree.rest.is_rest = true;
	tree.folded = stacks->folded;
	branches.groups = &tree;
	branches.limit = UINT64_MAX;
	branches.columns &= ~MEASURE_BIT(MEASURE_TOTAL);
	branches.is_tree = true;
	if (!err) {
		stats_table_text_rows(&branches);
		stats_table_text_footer(table, min_u64(table->limit, groups_count(stacks)));
	}
	groups_deinit(&tree);
	return err;
}
