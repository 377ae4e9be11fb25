// SPDX-License-Identifier: GPL-2.0
#include "analysis/heatmap.h"

#define SLOW_ONE_IN 100

void heatmap_sum(const struct heatmap *map, size_t first, size_t end, struct heat_column *sum)
{
	*sum = (struct heat_column){ 0 };
	for (size_t at = first; at < min_u64(end, map->used); at++) {
		const struct heat_column *column = &map->columns[at];

		for (size_t timed = 0; timed < TIMED_COUNT; timed++)
			for (size_t row = 0; row < HEAT_ROWS; row++)
				sum->counts[timed][row] += column->counts[timed][row];
		sum->lost += column->lost;
	}
}

static void heatmap_widen(struct heatmap *map, unsigned int by)
{
	size_t used = map->used ? ((map->used - 1) >> by) + 1 : 0;
	struct heat_column sum;

	for (size_t at = 0; at < used; at++) {
		heatmap_sum(map, at << by, (at + 1) << by, &sum);
		map->columns[at] = sum;
	}
	memset(map->columns + used, 0, (map->used - used) * sizeof(sum));
	map->used = used;
	map->shift += by;
}

void heatmap_reach(struct heatmap *map, u64 time_ns)
{
	u64 last = (time_ns - min_u64(time_ns, map->from_ns)) >> map->shift;
	unsigned int by = 0;

	while (last >> by >= HEAT_COLUMNS)
		by++;
	if (by)
		heatmap_widen(map, by);
	map->used = max_u64(map->used, (last >> by) + 1);
}

u64 heatmap_slow_ns(const struct heatmap *map, enum timed timed)
{
	unsigned int row = HEAT_ROWS;
	struct heat_column sum;
	u64 all = 0, above = 0;

	heatmap_sum(map, 0, HEAT_COLUMNS, &sum);
	for (size_t i = 0; i < HEAT_ROWS; i++)
		all += sum.counts[timed][i];
	if (!all)
		return UINT64_MAX;
	while (row && (!above || above + sum.counts[timed][row - 1] <= all / SLOW_ONE_IN))
		above += sum.counts[timed][--row];
	while (!sum.counts[timed][row])
		row++;
	return heat_row_least_ns(row);
}
