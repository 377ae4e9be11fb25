// SPDX-License-Identifier: GPL-2.0
/* Tables of statistics as text. The name comes last, since it can be of any length. */
#include <stdio.h>

#include "output/rows.h"
#include "output/stats/stats_table.h"

#define GAP 2
/* On a narrow screen, columns give way until a name has this many. */
#define NAME_ROOM 20

/* Sets the width of each column that is shown, and returns the room left for a name. */
static size_t stats_table_lay_out(const struct stats_table *table, int widths[MEASURE_COUNT])
{
	enum measure_id sort = table->groups->sort;
	u32 columns = (table->columns | MEASURE_BIT(sort)) & ~MEASURE_BIT(MEASURE_NAME);
	size_t used = 0;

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
			width = max_u64(width, measures[id].unit == UNIT_BYTE_RATE ? 10 : 6);
		widths[id] = (int)width;
		used += width + GAP;
	}
	if (!table->width)
		return SIZE_MAX;
	for (enum measure_id id = MEASURE_COUNT - 1; id && used + NAME_ROOM > table->width; id--) {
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

void stats_table_text(const struct stats_table *table)
{
	int widths[MEASURE_COUNT] = { 0 };
	size_t room = stats_table_lay_out(table, widths);
	const struct group *group = NULL;
	struct out *out = table->out;
	struct event_text words;
	u64 shown = 0;

	out_string(out, table->color ? BOLD : "");
	for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
		if (widths[id])
			out_printf(out, "%*s%*s", widths[id], measures[id].title, GAP, "");
	out_fitted(out, by_kinds[table->groups->by].title, room);
	out_string(out, table->color ? PLAIN "\n" : "\n");
	while ((group = stats_table_next(table, group, &shown))) {
		for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
			if (widths[id])
				out_printf(out, "%*s%*s", widths[id],
					   stats_table_cell(table, group, id).text, GAP, "");
		out_fitted(out, stats_table_label(&words, table, group), room);
		out_string(out, "\n");
	}
	stats_table_text_footer(table, shown);
}
