// SPDX-License-Identifier: GPL-2.0
/* Tables of statistics as text. The name comes last, since it can be of any length. */
#include <stdio.h>

#include "analysis/keys.h"
#include "output/rows.h"
#include "output/stats/stats_table.h"

#define GAP 2
/* On a narrow screen, columns give way until a name has this many. */
#define NAME_ROOM 20

#define M(name) MEASURE_BIT(MEASURE_##name)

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

bool stats_table_rate(const struct stats_table *table, u64 value, double *per_second)
{
	if (table->to_ns <= table->from_ns)
		return false;
	*per_second = (double)value * NSEC_PER_SEC / (double)(table->to_ns - table->from_ns);
	return true;
}

u32 stats_table_usual_columns(const struct groups *groups)
{
	u32 spread = M(P50) | M(P99) | M(MAX), of_io = M(IOS) | M(BYTES) | M(LATENCY), found = 0;

	for (const struct group *group = groups->table; group; group = group->hh.next)
		found |= (group->errors ? M(ERRORS) : 0) | (group->untimed ? M(UNTIMED) : 0) |
			 (group->ios ? of_io : 0);
	switch (groups->by) {
	case BY_DISK:
	case BY_OP:
		return M(IOS) | M(IOPS) | M(BYTES) | M(THROUGHPUT) | spread | M(QUEUE_P50) |
		       M(QUEUE_P99) | M(DEVICE_P50) | M(DEVICE_P99) | (found & M(ERRORS));
	case BY_FUNCTION:
		return M(CALLS) | M(TOTAL) | M(SELF) | M(LONGEST) | found;
	case BY_PROBE:
		return M(HITS) | M(HIT_RATE);
	default:
		return M(IOS) | M(READ_BYTES) | M(WRITE_BYTES) | M(LATENCY) | spread |
		       (found & M(ERRORS));
	}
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

static void label_stack(struct event_text *words, const char *name)
{
	struct event_text frames;

	frames.len = 0;
	for (const char *at = name; *at && frames.len < sizeof(frames.text) - 1; at++)
		if (*at != '\n' || (at[1] && at[1] != '\n'))
			frames.text[frames.len++] = *at;
	frames.text[frames.len] = '\0';
	event_text_frames(words, frames.text);
}

const char *stats_table_label(struct event_text *words, const struct stats_table *table,
			      const struct group *group)
{
	enum by by = table->groups->by;

	words->len = 0;
	if (group->is_rest)
		event_text_add(words, "[others]");
	else if (by == BY_DISK || by == BY_OP)
		label_disk(words, table, group);
	else if (!group->name)
		event_text_add(words,
			       by == BY_FUNCTION && !group->key.low ? "[no call]" : "[unknown]");
	else if (by == BY_PROCESS)
		event_text_task(words, group->name, group->number);
	else if (by == BY_STACK)
		label_stack(words, group->name);
	else
		event_text_add(words, group->name);
	return event_text_add(words, group->partial ? " (partial)" : "");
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

/* Sets the width of each column that is shown, and returns the room left for a name. */
static size_t stats_table_lay_out(const struct stats_table *table, int widths[MEASURE_COUNT])
{
	enum measure_id sort = table->groups->sort;
	u32 columns = (table->columns | MEASURE_BIT(sort)) & ~M(NAME);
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
