// SPDX-License-Identifier: GPL-2.0
/* What a table's rows are called and what their cells hold, for people and for programs. */
#include <stdio.h>

#include "analysis/keys.h"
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

u32 stats_table_usual_columns(const struct groups *groups)
{
	const struct by_kind *by = &by_kinds[groups->by];
	u32 columns = by->usual;
	u64 value;

	for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
		for (const struct group *group = groups->table;
		     group && (by->if_any & ~columns & MEASURE_BIT(id)); group = group->hh.next)
			if (group_measure(group, id, &value) && value)
				columns |= MEASURE_BIT(id);
	return columns;
}

static void label_disk(struct event_text *words, const struct stats_table *table,
		       const struct group *group)
{
	const struct device_facts *device = context_device(table->context, group->number);
	char number[NUMBER_SIZE];

	snprintf(number, sizeof(number), "%u:%u", IOTRACE_DEV_MAJOR(group->number),
		 IOTRACE_DEV_MINOR(group->number));
	event_text_add(words, device && *device->alias ? device->alias : group->name ?: number);
	if (table->groups->by == BY_OP) {
		event_text_add(words, " ");
		event_text_add(words, op_name(group->op));
	}
	event_text_add(words, group->covered ? " (stacked)" : "");
}

static void key_of_disk(struct cells *cells, const struct stats_table *table,
			const struct group *group)
{
	bool known = !group->is_rest;
	const struct device_facts *device = known ? context_device(table->context, group->number) :
						    NULL;

	cells_add_text(cells, "disk", group->name);
	cells_add_number(cells, "major", known, IOTRACE_DEV_MAJOR(group->number));
	cells_add_number(cells, "minor", known, IOTRACE_DEV_MINOR(group->number));
	cells_add_text(cells, "disk_alias", device && *device->alias ? device->alias : NULL);
	cells_add_flag(cells, "stacked", device && device->stacked);
	if (table->groups->by == BY_OP)
		cells_add_text(cells, "op", known ? op_name(group->op) : NULL);
}

static void label_process(struct event_text *words, const struct stats_table *table,
			  const struct group *group)
{
	if (group->name)
		event_text_task(words, group->name, group->number);
}

static void key_of_process(struct cells *cells, const struct stats_table *table,
			   const struct group *group)
{
	cells_add_number(cells, "pid", group->name, group->number);
	cells_add_text(cells, "comm", group->name);
}

static void label_function(struct event_text *words, const struct stats_table *table,
			   const struct group *group)
{
	event_text_add(words, group->key.low ? "" : "[no call]");
}

static void label_stack(struct event_text *words, const struct stats_table *table,
			const struct group *group)
{
	struct event_text frames;

	frames.len = 0;
	for (const char *at = group->name ?: ""; *at && frames.len < sizeof(frames.text) - 1; at++)
		if (*at != '\n' || (at[1] && at[1] != '\n'))
			frames.text[frames.len++] = *at;
	frames.text[frames.len] = '\0';
	event_text_frames(words, frames.text);
}

static void key_of_stack(struct cells *cells, const struct stats_table *table,
			 const struct group *group)
{
	const char *native = group->name, *lua = NULL;

	if (group->name && group->key.high) {
		char *end;

		cells->scratch.len = 0;
		lua = event_text_add(&cells->scratch, group->name);
		end = strstr(cells->scratch.text, STACK_LUA_END);
		native = end && group->key.low ? end + strlen(STACK_LUA_END) : NULL;
		if (end)
			*end = '\0';
	}
	cells_add_lines(cells, "stack", native);
	cells_add_lines(cells, "lua_stack", lua);
}

/* Without one of these, or if a label adds nothing, a row goes by its name alone. */
static const struct {
	void (*label)(struct event_text *words, const struct stats_table *table,
		      const struct group *group);
	void (*key)(struct cells *cells, const struct stats_table *table,
		    const struct group *group);
} namings[BY_COUNT] = {
	[BY_DISK] = { label_disk, key_of_disk },	  [BY_OP] = { label_disk, key_of_disk },
	[BY_PROCESS] = { label_process, key_of_process }, [BY_FUNCTION] = { label_function, NULL },
	[BY_STACK] = { label_stack, key_of_stack },
};

const char *stats_table_label(struct event_text *words, const struct stats_table *table,
			      const struct group *group)
{
	enum by by = table->groups->by;

	words->len = 0;
	if (group->is_rest)
		event_text_add(words, "[others]");
	else if (namings[by].label)
		namings[by].label(words, table, group);
	if (!words->len)
		event_text_add(words, group->name ?: "[unknown]");
	return event_text_add(words, group->partial ? " (partial)" : "");
}

void stats_table_key(struct cells *cells, const struct stats_table *table,
		     const struct group *group, enum format format)
{
	enum by by = table->groups->by;

	cells->count = 0;
	if (format == FORMAT_JSON)
		cells_add_text(cells, "by", by_kinds[by].name);
	if (table->periodic) {
		cells_add_number(cells, "start_ns", true, table->from_ns);
		cells_add_number(cells, "end_ns", true, table->to_ns);
	}
	/* CSV has no line for the table as a whole. */
	if (table->periodic && format == FORMAT_CSV)
		cells_add_number(cells, "lost", true, table->lost);
	if (namings[by].key)
		namings[by].key(cells, table, group);
	else
		cells_add_text(cells, by_kinds[by].name, group->name);
	cells_add_flag(cells, "others", group->is_rest);
	cells_add_flag(cells, "partial", group->partial);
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
	if (unit == UNIT_COUNT)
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
			  const struct group *group, u32 wanted)
{
	for (enum measure_id id = 0; id < MEASURE_COUNT; id++) {
		double rate = 0;
		bool known;
		u64 value;

		if (!(wanted & MEASURE_BIT(id)))
			continue;
		known = group_measure(group, id, &value);
		if (measures[id].unit < UNIT_COUNT_RATE) {
			cells_add_number(cells, measures[id].key, known, value);
		} else {
			known = stats_table_rate(table, value, &rate);
			cells_add_rate(cells, measures[id].key, known, rate);
		}
	}
}
