// SPDX-License-Identifier: GPL-2.0
/* What a table's cells hold, for people and for programs. */
#include <stdio.h>

#include "output/stats/stats_table.h"

const struct group *stats_table_next(const struct stats_table *table, const struct group *group,
				     u64 *shown)
{
	const struct groups *groups = table->groups;
	const struct group *next;

	if (group == &groups->rest)
		return NULL;
	next = group ? group->hh.next : groups->table;
	if (next && *shown < table->limit) {
		++*shown;
		return next;
	}
	return groups->folded ? &groups->rest : NULL;
}

/* False if the table covers no time. */
static bool stats_table_rate(const struct stats_table *table, u64 value, double *per_second)
{
	if (table->to_ns <= table->from_ns)
		return false;
	*per_second = (double)value * NSEC_PER_SEC / (double)(table->to_ns - table->from_ns);
	return true;
}

u64 stats_table_used_columns(const struct groups *groups, u64 among)
{
	u64 columns = 0, value;

	for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
		for (const struct group *group = groups->table;
		     group && (among & ~columns & MEASURE_BIT(id)); group = group->hh.next)
			if (group_measure(group, id, &value) && value)
				columns |= MEASURE_BIT(id);
	return columns;
}

u64 stats_table_other_bytes_column(const struct groups *groups)
{
	if (groups->by.of_file_use)
		return 0;
	for (const struct group *group = groups->table; group; group = group->hh.next)
		if (group->bytes != group->read_bytes + group->write_bytes)
			return MEASURE_BIT(MEASURE_BYTES);
	return 0;
}

u64 stats_table_wait_columns(const struct groups *groups)
{
	return groups_measures(groups) &
	       (MEASURE_BIT(MEASURE_WAIT) | MEASURE_BIT(MEASURE_MAIN_CAUSE));
}

void stats_table_key(struct cells *cells, const struct stats_table *table,
		     const struct group *group, enum format format)
{
	cells->count = 0;
	if (format == FORMAT_JSON) {
		cells->by = grouping_name(&table->groups->by, ",");
		cells_add_text(cells, "by", cells->by.text);
	}
	if (table->periodic) {
		cells_add_number(cells, "start_ns", true, table->from_ns);
		cells_add_number(cells, "end_ns", true, table->to_ns);
	}
	/* CSV has no line for the table as a whole. */
	if (table->periodic && format == FORMAT_CSV)
		cells_add_number(cells, "lost", true, table->lost);
	row_name_cells(cells, &table->groups->by, group);
	cells_add_flag(cells, "others", group->is_rest);
	cells_add_flag(cells, "partial", group->partial);
}

u64 stats_table_usual_columns(const struct groups *groups, u32 begin_flags)
{
	const struct by_columns *columns = grouping_columns(&groups->by);
	u64 shown = columns->usual | stats_table_used_columns(groups, columns->if_any) |
		    stats_table_wait_columns(groups);

	/* An older recording's tables keep the columns that they had. */
	return shown | (begin_flags & BEGIN_ORIGINS ? stats_table_other_bytes_column(groups) : 0);
}

struct short_text stats_table_cell(const struct stats_table *table, const struct group *group,
				   enum measure_id id)
{
	enum measure_unit unit = measures[id].unit;
	struct short_text cell = { "-" };
	double rate;
	u64 value;

	if (!group_measure(group, id, &value))
		return cell;
	if (unit == UNIT_NS)
		return ms_text(value);
	if (unit == UNIT_BYTES)
		return size_text(value);
	if (unit == UNIT_CAUSE)
		snprintf(cell.text, sizeof(cell.text), "%s", cause_name(value));
	else if (unit == UNIT_SHARE)
		cell = share_text(value, RATIO_ONE);
	else if (unit == UNIT_FACTOR)
		snprintf(cell.text, sizeof(cell.text), "%.*fx", value < 10 * RATIO_ONE ? 2 : 0,
			 (double)value / RATIO_ONE);
	else if (unit == UNIT_COUNT)
		*put_decimal(cell.text, value) = '\0';
	else if (!stats_table_rate(table, value, &rate))
		return cell;
	else if (unit == UNIT_BYTE_RATE)
		cell = size_text(rate < 0x1p63 ? (u64)rate : UINT64_MAX);
	else
		snprintf(cell.text, sizeof(cell.text), "%.*f", rate < 1 ? 3 : rate < 100, rate);
	return cell;
}

void stats_table_measures(struct cells *cells, const struct stats_table *table,
			  const struct group *group, u64 wanted)
{
	for (enum measure_id id = 0; id < MEASURE_COUNT; id++) {
		double rate = 0;
		bool known;
		u64 value;

		if (!(wanted & MEASURE_BIT(id)))
			continue;
		known = group_measure(group, id, &value);
		if (measures[id].unit == UNIT_CAUSE) {
			cells_add_text(cells, measures[id].key, known ? cause_name(value) : NULL);
		} else if (measures[id].unit == UNIT_SHARE || measures[id].unit == UNIT_FACTOR) {
			cells_add_rate(cells, measures[id].key, known, (double)value / RATIO_ONE);
		} else if (measures[id].unit < UNIT_COUNT_RATE) {
			cells_add_number(cells, measures[id].key, known, value);
		} else {
			known = stats_table_rate(table, value, &rate);
			cells_add_rate(cells, measures[id].key, known, rate);
		}
	}
}
