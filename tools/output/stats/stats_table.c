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

const struct group *sheet_next(const struct sheet *sheet, const struct group *group, u64 *shown)
{
	const struct groups *groups = sheet->groups;
	const struct group *next;

	if (group == &groups->rest)
		return NULL;
	next = group ? group->hh.next : groups->table;
	if (next && *shown < sheet->limit) {
		++*shown;
		return next;
	}
	return groups->folded ? &groups->rest : NULL;
}

bool sheet_rate(const struct sheet *sheet, u64 value, double *per_second)
{
	if (sheet->to_ns <= sheet->from_ns)
		return false;
	*per_second = (double)value * NSEC_PER_SEC / (double)(sheet->to_ns - sheet->from_ns);
	return true;
}

u32 sheet_usual_columns(const struct groups *groups)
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

static void label_disk(struct phrase *phrase, const struct sheet *sheet, const struct group *group)
{
	const struct device_facts *device = context_device(sheet->context, group->number);
	char number[NUMBER_SIZE];

	snprintf(number, sizeof(number), "%u:%u", IOTRACE_DEV_MAJOR(group->number),
		 IOTRACE_DEV_MINOR(group->number));
	phrase_add(phrase, device && *device->alias ? device->alias : group->name ?: number);
	if (sheet->groups->by == BY_OP) {
		phrase_add(phrase, " ");
		phrase_add(phrase, op_name(group->op));
	}
	phrase_add(phrase, group->covered ? " (stacked)" : "");
}

static void label_stack(struct phrase *phrase, const char *name)
{
	struct phrase frames;

	frames.len = 0;
	for (const char *at = name; *at && frames.len < sizeof(frames.text) - 1; at++)
		if (*at != '\n' || (at[1] && at[1] != '\n'))
			frames.text[frames.len++] = *at;
	frames.text[frames.len] = '\0';
	phrase_frames(phrase, frames.text);
}

const char *sheet_label(struct phrase *phrase, const struct sheet *sheet, const struct group *group)
{
	enum by by = sheet->groups->by;

	phrase->len = 0;
	if (group->is_rest)
		phrase_add(phrase, "[others]");
	else if (by == BY_DISK || by == BY_OP)
		label_disk(phrase, sheet, group);
	else if (!group->name)
		phrase_add(phrase,
			   by == BY_FUNCTION && !group->key.low ? "[no call]" : "[unknown]");
	else if (by == BY_PROCESS)
		phrase_task(phrase, group->name, group->number);
	else if (by == BY_STACK)
		label_stack(phrase, group->name);
	else
		phrase_add(phrase, group->name);
	return phrase_add(phrase, group->partial ? " (partial)" : "");
}

struct short_text sheet_cell(const struct sheet *sheet, const struct group *group,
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
	else if (!sheet_rate(sheet, value, &rate))
		return cell;
	else if (unit == UNIT_BYTE_RATE)
		cell = size_text(rate < 0x1p63 ? (u64)rate : UINT64_MAX);
	else
		snprintf(cell.text, sizeof(cell.text), "%.*f", rate < 1 ? 3 : rate < 100, rate);
	return cell;
}

static bool is_continuation(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* No character takes more columns than bytes, so counting bytes is safe. */
void out_fitted(struct out *out, const char *text, size_t room)
{
	size_t len = strnlen(text, OUT_TEXT_MAX), head, tail;
	char *start = out_begin(out, len * ESCAPE_GROWTH + ESCAPE_EXTRA);

	len = escape_text(start, text, len) - start;
	if (len > room) {
		size_t dots = min_u64(room, 3);

		head = (room - dots) / 3;
		tail = len - (room - dots - head);
		while (head && is_continuation(start[head]))
			head--;
		while (tail < len && is_continuation(start[tail]))
			tail++;
		memset(start + head, '.', dots);
		memmove(start + head + dots, start + tail, len - tail);
		len = head + dots + len - tail;
	}
	out_end(out, start + len);
}

/* Sets the width of each column that is shown, and returns the room left for a name. */
static size_t sheet_lay_out(const struct sheet *sheet, int widths[MEASURE_COUNT])
{
	enum measure_id sort = sheet->groups->sort;
	u32 columns = (sheet->columns | MEASURE_BIT(sort)) & ~M(NAME);
	size_t used = 0;

	for (enum measure_id id = 0; id < MEASURE_COUNT; id++) {
		size_t width = strlen(measures[id].title);
		const struct group *group = NULL;
		u64 shown = 0;

		if (!(columns & MEASURE_BIT(id)))
			continue;
		while ((group = sheet_next(sheet, group, &shown)))
			width = max_u64(width, strlen(sheet_cell(sheet, group, id).text));
		/* On a screen, columns should not move with each refresh. */
		if (sheet->periodic)
			width = max_u64(width, measures[id].unit == UNIT_BYTE_RATE ? 10 : 6);
		widths[id] = (int)width;
		used += width + GAP;
	}
	if (!sheet->width)
		return SIZE_MAX;
	for (enum measure_id id = MEASURE_COUNT - 1; id && used + NAME_ROOM > sheet->width; id--) {
		if (widths[id] && (id != sort || used >= sheet->width / 2 + NAME_ROOM)) {
			used -= widths[id] + GAP;
			widths[id] = 0;
		}
	}
	return sheet->width - min_u64(used, sheet->width);
}

void sheet_text_footer(const struct sheet *sheet, u64 shown)
{
	const struct groups *groups = sheet->groups;
	size_t room = sheet->width ?: SIZE_MAX;
	char line[160];

	if (shown < groups_count(groups)) {
		snprintf(line, sizeof(line), "and %llu more", groups_count(groups) - shown);
		out_fitted(sheet->out, line, room);
		out_string(sheet->out, "\n");
	}
	if (groups->folded) {
		snprintf(line, sizeof(line),
			 "[others] sums %llu rows that found no room; a filter makes room",
			 groups->folded);
		out_fitted(sheet->out, line, room);
		out_string(sheet->out, "\n");
	}
}

void sheet_text(const struct sheet *sheet)
{
	int widths[MEASURE_COUNT] = { 0 };
	size_t room = sheet_lay_out(sheet, widths);
	const struct group *group = NULL;
	struct out *out = sheet->out;
	struct phrase phrase;
	u64 shown = 0;

	out_string(out, sheet->color ? BOLD : "");
	for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
		if (widths[id])
			out_printf(out, "%*s%*s", widths[id], measures[id].title, GAP, "");
	out_fitted(out, by_kinds[sheet->groups->by].title, room);
	out_string(out, sheet->color ? PLAIN "\n" : "\n");
	while ((group = sheet_next(sheet, group, &shown))) {
		for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
			if (widths[id])
				out_printf(out, "%*s%*s", widths[id],
					   sheet_cell(sheet, group, id).text, GAP, "");
		out_fitted(out, sheet_label(&phrase, sheet, group), room);
		out_string(out, "\n");
	}
	sheet_text_footer(sheet, shown);
}
