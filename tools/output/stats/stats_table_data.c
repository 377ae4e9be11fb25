// SPDX-License-Identifier: GPL-2.0
/* Tables of statistics for programs: JSON and CSV, with the same keys. */
#include "output/stats/stats_table.h"

/* A column of CSV keeps its place from release to release, so new ones come last. */
#define MEASURES_AT_END                                                                     \
	(MEASURE_RANGE(MEASURE_CALL_P50, MEASURE_CALL_P999) | MEASURE_BIT(MEASURE_SHARED) | \
	 MEASURE_RANGE(MEASURE_HELD, MEASURE_HELD_MAX) |                                    \
	 MEASURE_RANGE(MEASURE_BENEATH_IOS, MEASURE_COUNT - 1))

static const struct cells *row_cells(struct cells *cells, const struct stats_table *table,
				     const struct group *group, enum format format)
{
	u64 all = groups_measures(table->groups);

	stats_table_key(cells, table, group, format);
	stats_table_measures(cells, table, group,
			     all & ~MEASURES_AT_END & ~MEASURES_OF_WAITS & ~MEASURES_OF_FILES);
	row_detail_cells(cells, &table->groups->by, group);
	stats_table_measures(cells, table, group, all & MEASURES_AT_END);
	stats_table_measures(cells, table, group, all & MEASURES_OF_WAITS);
	stats_table_measures(cells, table, group, all & MEASURES_OF_FILES);
	row_last_cells(cells, &table->groups->by, group);
	return cells;
}

void stats_table_json_table(const struct stats_table *table)
{
	const struct groups *groups = table->groups;
	struct json json = json_begin_line(table->out, "table");

	json_string(&json, "by", grouping_name(&groups->by, ",").text);
	json_string(&json, "sort", measures[groups->sort].key);
	json_u64(&json, "start_ns", table->from_ns);
	json_u64(&json, "end_ns", table->to_ns);
	json_u64(&json, "rows", groups_count(groups));
	json_u64(&json, "folded", groups->folded);
	if (table->periodic)
		json_u64(&json, "lost", table->lost);
	json_end_line(&json);
}

void stats_table_json(const struct stats_table *table)
{
	const struct group *group = NULL;
	struct cells cells;
	u64 shown = 0;

	stats_table_json_table(table);
	while ((group = stats_table_next(table, group, &shown))) {
		struct json json = json_begin_line(table->out, "row");

		cells_json(&json, row_cells(&cells, table, group, FORMAT_JSON));
		json_end_line(&json);
	}
}

void stats_table_csv_titles(const struct stats_table *table)
{
	struct cells cells;

	cells_csv_titles(table->out, row_cells(&cells, table, &table->groups->rest, FORMAT_CSV));
}

void stats_table_csv(const struct stats_table *table)
{
	const struct group *group = NULL;
	struct cells cells;
	u64 shown = 0;

	while ((group = stats_table_next(table, group, &shown)))
		cells_csv(table->out, row_cells(&cells, table, group, FORMAT_CSV));
}
