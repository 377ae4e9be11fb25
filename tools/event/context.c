// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdio.h>

#include "base/error.h"
#include "base/table.h"
#include "event/context.h"

/* Comes before the path of each file. */
#define FILE_THERE   '+'
#define FILE_DELETED '-'

struct device {
	u32 key;
	UT_hash_handle hh;
	struct device_facts facts;
};

static int context_list(struct context *context, struct strings *list, const char *text)
{
	if (context->begun || list->count == CONTEXT_LIST_MAX)
		return 0;
	return strings_add(list, "%s", text);
}

static int context_set_file(struct context *context, const struct iotrace_rec_file *file)
{
	char text[FILE_PATH_MAX + 2];

	text[0] = file->flags & IOTRACE_FILE_DELETED ? FILE_DELETED : FILE_THERE;
	memcpy(text + 1, file->path, strlen(file->path) + 1);
	return names_set(&context->files, file->id, text);
}

static int context_set_device(struct context *context, const struct record_device *record)
{
	struct device *device = table_find(context->devices, record->dev);

	if (!device && HASH_COUNT(context->devices) == CONTEXT_DEVICES_MAX)
		device = context->devices;
	if (device) {
		table_remove(context->devices, device);
		free(device);
	}
	if (!record->flags && !*record->alias)
		return !!device;

	device = calloc(1, sizeof(*device));
	if (!device)
		return fail_memory();
	device->key = record->dev;
	device->facts.stacked = record->flags & DEVICE_STACKED;
	memcpy(device->facts.alias, record->alias, sizeof(record->alias));
	if (table_add(context->devices, device))
		return 1;
	free(device);
	return fail_memory();
}

static int context_set_disk(struct context *context, const struct iotrace_rec_disk *disk)
{
	char sequence[16];
	int named, numbered;

	snprintf(sequence, sizeof(sequence), "%u", disk->sequence);
	named = names_set(&context->disks, disk->dev, disk->name);
	numbered = named < 0 ? named : names_set(&context->sequences, disk->dev, sequence);
	return numbered ?: named;
}

/* Each member has its full size there, so that it can be found, and ends at its first NUL. */
static int context_set_container(struct context *context, const struct record_container *container)
{
	return names_set_bytes(&context->containers, container->cgroup, container->id,
			       sizeof(*container) - offsetof(struct record_container, id));
}

/* A size-capped recording repeats the last step. */
static int context_step_clock(struct context *context, const struct record_clock *clock)
{
	struct record_clock *clocks = context->clocks;

	if (context->nr_clocks && !memcmp(&clocks[context->nr_clocks - 1], clock, sizeof(*clock)))
		return 0;
	if (context->nr_clocks == CONTEXT_CLOCKS_MAX)
		memmove(clocks, clocks + 1, --context->nr_clocks * sizeof(*clocks));
	clocks[context->nr_clocks++] = *clock;
	return 1;
}

int context_update(struct context *context, const struct iotrace_rec *rec)
{
	const struct iotrace_rec_cgroup *cgroup = (const void *)rec;
	const struct iotrace_rec_disk *disk = (const void *)rec;
	const struct record_fact *fact = (const void *)rec;
	const struct record_name *name = (const void *)rec;

	switch (record_kind(rec)) {
	case KIND_DISK:
		return context_list(context, &context->first_disks, disk->name) ?:
			       context_set_disk(context, disk);
	case KIND_CONTAINER:
		return context_set_container(context, (const void *)rec);
	case KIND_CGROUP:
		return names_set(&context->cgroups, cgroup->id, cgroup->path);
	case KIND_FILE:
		return context_set_file(context, (const void *)rec);
	case KIND_NAME:
		return names_set(&context->names, name->id, name->text);
	case KIND_DEVICE:
		return context_set_device(context, (const void *)rec);
	case KIND_CLOCK:
		return context_step_clock(context, (const void *)rec);
	case KIND_FACT:
		if (fact->key >= FACT_COUNT)
			return 1;
		return context_list(context, &context->facts[fact->key], fact->text) ?: 1;
	case KIND_TRIGGER:
		context->trigger = *(const struct record_trigger *)rec;
		context->trigger.rec.size = sizeof(context->trigger);
		break;
	case KIND_IO ... KIND_BEGIN:
	case KIND_FORK:
	case KIND_SINCE:
	case KIND_END:
	case KIND_FIRST_OPAQUE ... KIND_UNKNOWN:
		break;
	}
	return 1;
}

void context_deinit(struct context *context)
{
	for (size_t i = 0; i < FACT_COUNT; i++)
		strings_deinit(&context->facts[i]);
	strings_deinit(&context->first_disks);
	names_deinit(&context->disks);
	names_deinit(&context->sequences);
	names_deinit(&context->cgroups);
	names_deinit(&context->containers);
	names_deinit(&context->files);
	names_deinit(&context->names);
	table_clear(context->devices, free);
	legs_deinit(&context->legs);
}

const char *context_fact(const struct context *context, enum fact_key key)
{
	return context->facts[key].count ? context->facts[key].items[0] : NULL;
}

const struct record_trigger *context_trigger(const struct context *context)
{
	return context->trigger.rec.size ? &context->trigger : NULL;
}

const char *context_disk(struct context *context, u32 dev)
{
	return names_get(&context->disks, dev);
}

const char *context_cgroup(struct context *context, u64 id)
{
	const char *path = id ? names_get(&context->cgroups, id) : NULL;

	return path && *path ? path : NULL;
}

const char *context_name(struct context *context, u64 id)
{
	return id ? names_get(&context->names, id) : NULL;
}

struct device_facts *context_device(struct context *context, u32 dev)
{
	struct device *device = table_find(context->devices, dev);

	return device ? &device->facts : NULL;
}

struct wall_time context_wall(const struct context *context, u64 time_ns)
{
	const struct record_begin *begin = &context->begin;

	for (size_t i = context->nr_clocks; i--;) {
		const struct record_clock *clock = &context->clocks[i];

		if (clock->rec.time_ns <= time_ns)
			return (struct wall_time){ clock->wall_ns + time_ns - clock->rec.time_ns,
						   clock->utc_offset };
	}
	return (struct wall_time){
		begin->wall_ns ? begin->wall_ns + time_ns - begin->rec.time_ns : 0,
		begin->utc_offset,
	};
}

u32 context_disk_sequence(struct context *context, u32 dev)
{
	return strtoul(names_get(&context->sequences, dev) ?: "0", NULL, 10);
}

bool context_container(struct context *context, u64 cgroup, struct container *container)
{
	const char *id = cgroup ? names_get(&context->containers, cgroup) : NULL;

#define AT(member) \
	(id + offsetof(struct record_container, member) - offsetof(struct record_container, id))
	if (id)
		*container =
			(struct container){ id, AT(runtime), AT(name), AT(pod), AT(pod_namespace) };
#undef AT
	return id;
}

const char *context_content(struct context *context, u8 content, u64 file, bool *deleted)
{
	const char *text = file ? names_get(&context->files, file) : NULL;

	if (deleted)
		*deleted = text && *text == FILE_DELETED;
	switch (content) {
	case IOTRACE_CONTENT_METADATA:
		return "[metadata]";
	case IOTRACE_CONTENT_JOURNAL:
		return "[journal]";
	case IOTRACE_CONTENT_SWAP:
		return "[swap]";
	default:
		return text && text[1] ? text + 1 : NULL;
	}
}

const char *context_file(struct context *context, const struct iotrace_rec_io *io, bool *deleted)
{
	return context_content(context, io_detail(io)->content, io_detail(io)->file, deleted);
}

const char *partition_name(char to[PARTITION_NAME_SIZE], const char *disk, u8 number)
{
	if (!disk || !*disk || !number)
		return NULL;
	snprintf(to, PARTITION_NAME_SIZE, "%.*s%s%u", IOTRACE_DISK_NAME_SIZE - 1, disk,
		 isdigit((u8)disk[strlen(disk) - 1]) ? "p" : "", number);
	return to;
}
