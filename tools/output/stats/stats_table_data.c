// SPDX-License-Identifier: GPL-2.0
/* Tables of statistics for programs: JSON and CSV, with the same keys. */
#include <stdio.h>

#include "analysis/keys.h"
#include "output/rows.h"
#include "output/stats/stats_table.h"

#define KEY_CELLS_MAX 8

/* The cells that say which row this is. Every row of a table has the same keys. */
struct key_cells {
	size_t count;
	const char *keys[KEY_CELLS_MAX];
	struct value values[KEY_CELLS_MAX];
	struct event_text lua;
};

static void cells_add(struct key_cells *cells, const char *key, bool known, struct value value)
{
	cells->keys[cells->count] = key;
	cells->values[cells->count++] = known ? value : (struct value){ .kind = VALUE_ABSENT };
}

static void cells_text(struct key_cells *cells, const char *key, enum value_kind kind,
		       const char *text)
{
	cells_add(cells, key, text, (struct value){ .kind = kind, .text = text });
}

static void cells_number(struct key_cells *cells, const char *key, bool known, u64 number)
{
	cells_add(cells, key, known, (struct value){ .kind = VALUE_NUMBER, .number = number });
}

static void cells_flag(struct key_cells *cells, const char *key, bool set)
{
	cells_add(cells, key, set, (struct value){ .kind = VALUE_TRUE });
}

static void cells_of_disk(struct key_cells *cells, const struct stats_table *table,
			  const struct group *group)
{
	bool known = !group->is_rest;
	const struct device_facts *device = known ? context_device(table->context, group->number) :
						    NULL;

	cells_text(cells, "disk", VALUE_TEXT, group->name);
	cells_number(cells, "major", known, IOTRACE_DEV_MAJOR(group->number));
	cells_number(cells, "minor", known, IOTRACE_DEV_MINOR(group->number));
	cells_text(cells, "disk_alias", VALUE_TEXT,
		   device && *device->alias ? device->alias : NULL);
	cells_flag(cells, "stacked", device && device->stacked);
	if (table->groups->by == BY_OP)
		cells_text(cells, "op", VALUE_TEXT, known ? op_name(group->op) : NULL);
}

static void cells_of_stack(struct key_cells *cells, const struct group *group)
{
	const char *native = group->name, *lua = NULL;

	if (group->name && group->key.high) {
		char *end;

		cells->lua.len = 0;
		lua = event_text_add(&cells->lua, group->name);
		end = strstr(cells->lua.text, STACK_LUA_END);
		native = end && group->key.low ? end + strlen(STACK_LUA_END) : NULL;
		if (end)
			*end = '\0';
	}
	cells_text(cells, "stack", VALUE_LINES, native);
	cells_text(cells, "lua_stack", VALUE_LINES, lua);
}

static void cells_init(struct key_cells *cells, const struct stats_table *table,
		       const struct group *group)
{
	enum by by = table->groups->by;

	cells->count = 0;
	if (by == BY_DISK || by == BY_OP) {
		cells_of_disk(cells, table, group);
	} else if (by == BY_PROCESS) {
		cells_number(cells, "pid", group->name, group->number);
		cells_text(cells, "comm", VALUE_TEXT, group->name);
	} else if (by == BY_STACK) {
		cells_of_stack(cells, group);
	} else {
		cells_text(cells, by_kinds[by].name, VALUE_TEXT, group->name);
	}
	cells_flag(cells, "others", group->is_rest);
	cells_flag(cells, "partial", group->partial);
}

/* Empty if the row has no such value. */
static struct short_text exact_cell(const struct stats_table *table, const struct group *group,
				    enum measure_id id)
{
	struct short_text cell = { "" };
	double rate;
	u64 value;

	if (!group_measure(group, id, &value))
		return cell;
	if (measures[id].unit < UNIT_COUNT_RATE)
		*put_decimal(cell.text, value) = '\0';
	else if (stats_table_rate(table, value, &rate))
		snprintf(cell.text, sizeof(cell.text), "%.3f", rate);
	return cell;
}

static bool stats_table_has(const struct stats_table *table, enum measure_id id)
{
	return by_kinds[table->groups->by].measures & MEASURE_BIT(id);
}

void stats_table_json_key(struct json *json, const struct stats_table *table,
			  const struct group *group)
{
	struct key_cells cells;

	if (table->periodic) {
		json_u64(json, "start_ns", table->from_ns);
		json_u64(json, "end_ns", table->to_ns);
	}
	cells_init(&cells, table, group);
	for (size_t i = 0; i < cells.count; i++) {
		const struct value *value = &cells.values[i];

		if (value->kind == VALUE_NUMBER)
			json_u64(json, cells.keys[i], value->number);
		else if (value->kind == VALUE_TEXT)
			json_string(json, cells.keys[i], value->text);
		else if (value->kind == VALUE_LINES)
			lines_json(json, cells.keys[i], value->text);
		else if (value->kind == VALUE_TRUE)
			json_bool(json, cells.keys[i], true);
	}
}

void stats_table_json_table(const struct stats_table *table)
{
	const struct groups *groups = table->groups;
	struct json json = json_begin_line(table->out, "table");

	json_string(&json, "by", by_kinds[groups->by].name);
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
	u64 shown = 0;

	stats_table_json_table(table);
	while ((group = stats_table_next(table, group, &shown))) {
		struct json json = json_begin_line(table->out, "row");

		json_string(&json, "by", by_kinds[table->groups->by].name);
		stats_table_json_key(&json, table, group);
		for (enum measure_id id = 0; id < MEASURE_COUNT; id++) {
			struct short_text cell;

			if (!stats_table_has(table, id))
				continue;
			cell = exact_cell(table, group, id);
			if (*cell.text)
				json_literal(&json, measures[id].key, cell.text);
		}
		json_end_line(&json);
	}
}

void stats_table_csv_key_titles(const struct stats_table *table)
{
	struct key_cells cells;

	out_string(table->out, table->periodic ? "start_ns,end_ns,lost," : "");
	cells_init(&cells, table, &table->groups->rest);
	for (size_t i = 0; i < cells.count; i++)
		out_printf(table->out, "%s%s", i ? "," : "", cells.keys[i]);
}

void stats_table_csv_titles(const struct stats_table *table)
{
	stats_table_csv_key_titles(table);
	for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
		if (stats_table_has(table, id))
			out_printf(table->out, ",%s", measures[id].key);
	out_string(table->out, "\n");
}

static void csv_value(struct out *out, struct value value)
{
	char *at = out_begin(out, CELL_SIZE);
	struct event_text frames;

	frames.len = 0;
	if (value.kind == VALUE_LINES)
		value.text = event_text_frames(&frames, value.text);
	if (value.kind == VALUE_LINES || value.kind == VALUE_TEXT)
		at = escape_csv(at, value.text, strnlen(value.text, OUT_TEXT_MAX));
	else if (value.kind == VALUE_NUMBER)
		at = put_decimal(at, value.number);
	else if (value.kind == VALUE_TRUE)
		at = stpcpy(at, "true");
	out_end(out, at);
}

void stats_table_csv_key(const struct stats_table *table, const struct group *group)
{
	struct key_cells cells;

	if (table->periodic)
		out_printf(table->out, "%llu,%llu,%llu,", table->from_ns, table->to_ns,
			   table->lost);
	cells_init(&cells, table, group);
	for (size_t i = 0; i < cells.count; i++) {
		out_string(table->out, i ? "," : "");
		csv_value(table->out, cells.values[i]);
	}
}

void stats_table_csv(const struct stats_table *table)
{
	const struct group *group = NULL;
	u64 shown = 0;

	while ((group = stats_table_next(table, group, &shown))) {
		stats_table_csv_key(table, group);
		for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
			if (stats_table_has(table, id))
				out_printf(table->out, ",%s", exact_cell(table, group, id).text);
		out_string(table->out, "\n");
	}
}
