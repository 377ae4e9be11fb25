// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "event/asides.h"
#include "event/script.h"
#include "output/stats/row_name.h"

/* As much of a container's ID as the runtimes show. */
#define SHORT_ID_LEN 12

/* One part of a row. */
struct named {
	const struct grouping *by;
	enum by key;
	const struct group *group;
	const struct part *part;
	struct part_key id;
};

static struct named named_at(const struct grouping *by, const struct group *group, size_t at)
{
	return (struct named){ by, by->keys[at], group, &group->parts[at], group->key.parts[at] };
}

/* Says which of a disk's I/O the totals leave out. */
static void label_layer(struct event_text *words, const struct group *group)
{
	char text[3 * NUMBER_SIZE];

	event_text_add(words, group->covered ? " (stacked)" : "");
	if (!group->beneath_ios && !group->beneath_bytes)
		return;
	snprintf(text, sizeof(text), " (%llu I/O%s, %s beneath)", group->beneath_ios,
		 group->beneath_ios == 1 ? "" : "s", size_text(group->beneath_bytes).text);
	if (group->beneath_ios == group->ios && group->beneath_bytes == group->bytes)
		event_text_add(words, " (beneath)");
	else
		event_text_add(words, text);
}

/* For the parts of waits whose chains end at none. */
static bool is_no_disk(const struct named *named)
{
	return !named->part->number && named->group->cause_ns;
}

static const char *part_op_name(const struct part *disk)
{
	return disk->op == PART_OP_WAIT ? "wait" : op_name(disk->op);
}

static void label_disk(struct event_text *words, const struct named *named)
{
	const struct part *disk = named->part;
	char number[NUMBER_SIZE];

	snprintf(number, sizeof(number), "%u:%u", IOTRACE_DEV_MAJOR(disk->number),
		 IOTRACE_DEV_MINOR(disk->number));
	if (is_no_disk(named))
		event_text_add(words, "[no disk]");
	else
		event_text_add(words, disk->texts[PART_ALIAS] ?: disk->texts[PART_NAME] ?: number);
	if (named->key == BY_OP) {
		event_text_add(words, " ");
		event_text_add(words, part_op_name(disk));
	}
	event_text_add(words, disk->replaced ? " (removed)" : "");
	label_layer(words, named->group);
}

static void name_disk(struct cells *cells, const struct named *named)
{
	const struct part *disk = named->part;
	bool known = !named->group->is_rest && !is_no_disk(named);

	cells_add_text(cells, "disk", disk->texts[PART_NAME]);
	cells_add_number(cells, "major", known, IOTRACE_DEV_MAJOR(disk->number));
	cells_add_number(cells, "minor", known, IOTRACE_DEV_MINOR(disk->number));
	cells_add_text(cells, "disk_alias", disk->texts[PART_ALIAS]);
	cells_add_flag(cells, "stacked", disk->stacked);
	if (named->key == BY_OP)
		cells_add_text(cells, "op", named->group->is_rest ? NULL : part_op_name(disk));
}

static void detail_disk(struct cells *cells, const struct named *named)
{
	cells_add_number(cells, "disk_sequence", named->part->inner, named->part->inner);
	cells_add_flag(cells, "removed", named->part->replaced);
}

static void label_process(struct event_text *words, const struct named *named)
{
	const struct part *process = named->part;
	char text[NUMBER_SIZE];

	if (!process->texts[PART_NAME])
		return;
	event_text_task(words, process->texts[PART_NAME], process->number);
	if (!process->inner)
		return;
	snprintf(text, sizeof(text), " (PID %u in ", process->inner);
	event_text_add(words, text);
	event_text_add(words, process->texts[PART_ALIAS] ?: "its namespace");
	event_text_add(words, ")");
}

/* Beside the key comm, that cell has the thread's name. */
static void name_process(struct cells *cells, const struct named *named)
{
	const char *name = named->part->texts[PART_NAME];

	cells_add_number(cells, "pid", name, named->part->number);
	if (!(grouping_bits(named->by) & BY_BIT(BY_COMM)))
		cells_add_text(cells, "comm", name);
}

static void detail_process(struct cells *cells, const struct named *named)
{
	cells_add_text(cells, "process", named->part->texts[PART_NAME]);
	cells_add_number(cells, "container_pid", named->part->inner, named->part->inner);
}

static void label_thread(struct event_text *words, const struct named *named)
{
	const struct part *thread = named->part;

	if (!thread->texts[PART_NAME])
		return;
	event_text_task(words, thread->texts[PART_NAME], thread->number);
	if (thread->inner != thread->number)
		event_text_number(words, " of ", thread->inner);
}

static void name_thread(struct cells *cells, const struct named *named)
{
	const char *name = named->part->texts[PART_NAME];

	if (!(grouping_bits(named->by) & BY_BIT(BY_PROCESS)))
		cells_add_number(cells, "pid", name, named->part->inner);
	cells_add_number(cells, "tid", name, named->part->number);
	cells_add_text(cells, "thread", name);
}

/* shop/db-0/postgres[1a2b3c4d5e6f] */
static void label_container(struct event_text *words, const struct named *named)
{
	const char *const *texts = named->part->texts;
	char id[SHORT_ID_LEN + 3];

	event_text_add(words, named->part->is_host ? "[host]" : "");
	if (!texts[PART_ALIAS])
		return;
	event_text_add(words, texts[PART_NAMESPACE] ?: "");
	event_text_add(words, texts[PART_NAMESPACE] ? "/" : "");
	event_text_add(words, texts[PART_POD] ?: "");
	event_text_add(words, texts[PART_POD] ? "/" : "");
	event_text_add(words, texts[PART_NAME] ?: "");
	snprintf(id, sizeof(id), texts[PART_NAME] ? "[%.*s]" : "%.*s", SHORT_ID_LEN,
		 texts[PART_ALIAS]);
	event_text_add(words, id);
}

static void name_container(struct cells *cells, const struct named *named)
{
	const char *const *texts = named->part->texts;

	if (texts[PART_ALIAS] && !texts[PART_NAME])
		cells_add_start(cells, "container", texts[PART_ALIAS], SHORT_ID_LEN);
	else
		cells_add_text(cells, "container", texts[PART_NAME]);
	cells_add_text(cells, "container_id", texts[PART_ALIAS]);
	cells_add_text(cells, "pod", texts[PART_POD]);
	cells_add_text(cells, "pod_namespace", texts[PART_NAMESPACE]);
	cells_add_flag(cells, "host", named->part->is_host);
}

static void label_function(struct event_text *words, const struct named *named)
{
	event_text_add(words, named->id.low ? "" : "[no call]");
}

static void label_value(struct event_text *words, const struct named *named)
{
	const char *text = named->part->texts[PART_NAME];

	label_function(words, named);
	event_text_add(words, text && !*text ? "\"\"" : "");
}

static void label_stack(struct event_text *words, const struct named *named)
{
	const char *lua = named->part->texts[PART_ALIAS], *native = named->part->texts[PART_NAME];

	event_text_frames(words, lua ?: "");
	event_text_add(words, lua && native ? " < " : "");
	event_text_frames(words, native ?: "");
}

static void name_stack(struct cells *cells, const struct named *named)
{
	cells_add_lines(cells, "stack", named->part->texts[PART_NAME]);
	cells_add_lines(cells, "lua_stack",
			script_in(FIELD_LUA_STACK, named->part->texts[PART_ALIAS]));
}

/* Without the first two, or if a label adds nothing, a part goes by its name alone. */
static const struct {
	void (*label)(struct event_text *words, const struct named *named);
	void (*name)(struct cells *cells, const struct named *named);
	void (*detail)(struct cells *cells, const struct named *named);
} namings[BY_COUNT] = {
	[BY_DISK] = { label_disk, name_disk, detail_disk },
	[BY_OP] = { label_disk, name_disk, detail_disk },
	[BY_PROCESS] = { label_process, name_process, detail_process },
	[BY_THREAD] = { label_thread, name_thread },
	[BY_CONTAINER] = { label_container, name_container },
	[BY_FUNCTION] = { label_function },
	[BY_VALUE] = { label_value },
	[BY_STACK] = { label_stack, name_stack },
};

static const char *add_label(struct event_text *words, const struct grouping *by,
			     const struct group *group, size_t at)
{
	struct named named = named_at(by, group, at);
	size_t before = words->len;

	if (group->is_rest) {
		event_text_add(words, "[others]");
	} else if (named.part->is_unowned) {
		event_text_add(words, "[unknown: ");
		event_text_add(words, unknown_words(named.part->unknown));
		event_text_add(words, "]");
	} else if (namings[named.key].label) {
		namings[named.key].label(words, &named);
	}
	if (words->len == before)
		event_text_add(words, named.part->texts[PART_NAME] ?: "[unknown]");
	return event_text_add(words,
			      group->partial && at + 1 == grouping_count(by) ? " (partial)" : "");
}

const char *row_part_label(struct event_text *words, const struct grouping *by,
			   const struct group *group, size_t at)
{
	words->len = 0;
	return add_label(words, by, group, at);
}

const char *row_label(struct event_text *words, const struct grouping *by,
		      const struct group *group)
{
	row_part_label(words, by, group, 0);
	if (!by->is_pair || group->is_rest)
		return words->text;
	event_text_add(words, ROW_LABEL_BETWEEN);
	return add_label(words, by, group, 1);
}

void row_name_cells(struct cells *cells, const struct grouping *by, const struct group *group)
{
	for (size_t at = 0; at < grouping_count(by); at++) {
		struct named named = named_at(by, group, at);

		if (namings[named.key].name)
			namings[named.key].name(cells, &named);
		else
			cells_add_text(cells, by_kinds[named.key].name,
				       named.part->texts[PART_NAME]);
	}
}

void row_detail_cells(struct cells *cells, const struct grouping *by, const struct group *group)
{
	const u32 of_owners = BY_BIT(BY_PROCESS) | BY_BIT(BY_THREAD) | BY_BIT(BY_COMM) |
			      BY_BIT(BY_CGROUP) | BY_BIT(BY_CONTAINER);
	const char *unknown = NULL;

	for (size_t at = 0; at < grouping_count(by); at++) {
		struct named named = named_at(by, group, at);

		if (namings[named.key].detail)
			namings[named.key].detail(cells, &named);
		if (named.part->is_unowned)
			unknown = unknown_name(named.part->unknown);
	}
	if (grouping_bits(by) & of_owners)
		cells_add_text(cells, "owner_unknown", unknown);
}

void row_last_cells(struct cells *cells, const struct grouping *by, const struct group *group)
{
	for (size_t at = 0; at < grouping_count(by); at++)
		if (named_at(by, group, at).key == BY_STACK)
			cells_add_lines(cells, "python_stack",
					script_in(FIELD_PYTHON_STACK,
						  named_at(by, group, at).part->texts[PART_ALIAS]));
}
