// SPDX-License-Identifier: GPL-2.0
#include "event/culprit.h"

#define KIND_BITS 3

enum culprit_kind part_culprit_kind(const struct wait_part *part)
{
	if (part->pid)
		return CULPRIT_PROCESS;
	if (part->cgroup)
		return CULPRIT_CGROUP;
	if (part->cause == CAUSE_STACKED || (part->root == CAUSE_STACKED && part->dev))
		return CULPRIT_DEVICE;
	return part->file ? CULPRIT_MOUNT : CULPRIT_NOBODY;
}

u64 part_culprit_key(const struct wait_part *part)
{
	const u64 ids[] = {
		[CULPRIT_PROCESS] = part->pid,
		[CULPRIT_CGROUP] = part->cgroup,
		[CULPRIT_DEVICE] = part->dev,
		[CULPRIT_MOUNT] = part->file,
	};
	enum culprit_kind kind = part_culprit_kind(part);

	return ids[kind] << KIND_BITS | kind;
}

static const char *part_disk(struct context *context, const struct wait_part *part)
{
	return part->dev ? device_label(context, part->dev, 0, NULL) : NULL;
}

struct culprit part_culprit(struct context *context, const struct wait_part *part,
			    struct short_text *scratch)
{
	enum culprit_kind kind = part_culprit_kind(part);

	if (kind == CULPRIT_NOBODY)
		return (struct culprit){ 0 };
	return (struct culprit){
		.kind = kind,
		.pid = part->pid,
		.comm = part->pid && *part->comm ? part->comm : NULL,
		.cgroup = context_cgroup(context, part->cgroup),
		.container = container_label(context, part->cgroup, scratch),
		.file = wait_path(context, part->file),
		.disk = part_disk(context, part),
	};
}

static const char *lines_of(struct context *context, u64 id)
{
	const char *lines = context_name(context, id);

	return lines && *lines ? lines : NULL;
}

struct reason part_reason(struct context *context, const struct wait_part *part,
			  struct short_text *scratch)
{
	return (struct reason){
		.cause = cause_known(part->cause),
		.root = cause_known(part->root),
		.disk = part_disk(context, part),
		.chain = lines_of(context, part->chain),
		.settings = lines_of(context, part->settings),
		.culprit = part_culprit(context, part, scratch),
	};
}

const char *culprit_place(const struct culprit *culprit)
{
	switch (culprit->kind) {
	case CULPRIT_CGROUP:
		return culprit->cgroup;
	case CULPRIT_DEVICE:
		return culprit->disk;
	case CULPRIT_MOUNT:
		return culprit->file;
	default:
		return NULL;
	}
}

const struct wait_part *wait_main_part(const struct record_wait *wait)
{
	const struct wait_part *largest = wait->parts;

	for (size_t i = 1; i < wait->nr_parts; i++)
		if (wait->parts[i].ns > largest->ns)
			largest = &wait->parts[i];
	return largest;
}
