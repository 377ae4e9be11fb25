// SPDX-License-Identifier: GPL-2.0
#include <xxhash.h>

#include "analysis/keys.h"
#include "base/error.h"
#include "event/event_text.h"

static u64 text_key(const char *text)
{
	return text ? XXH3_64bits(text, strlen(text)) ?: 1 : 0;
}

static struct group *group_named(struct groups *groups, struct group_key key, const char *name)
{
	struct group *group = groups_get(groups, key);

	if (group && name && !group->name && group_set_name(group, name, &groups->bytes))
		return NULL;
	return group;
}

/* By the text, since a path or a cgroup that is made anew gets a new ID. */
static struct group *group_of_text(struct groups *groups, const char *text)
{
	return group_named(groups, (struct group_key){ .high = text_key(text) }, text);
}

static struct group *group_of_pair(struct groups *groups, struct group_key key, const char *first,
				   const char *between, const char *second)
{
	struct group *group = groups_get(groups, key);
	struct event_text words;

	if (!group || group->name || (!first && !second))
		return group;
	words.len = 0;
	event_text_add(&words, first ?: "");
	event_text_add(&words, first ? between : "");
	event_text_add(&words, second ?: "");
	return group_set_name(group, words.text, &groups->bytes) ? NULL : group;
}

/* A device's number can pass to another, so its name is part of the key. */
static struct group *group_of_disk(struct groups *groups, struct stream *stream,
				   const struct iotrace_rec_io *io)
{
	const char *name = context_disk(&stream->context, io->dev);
	u8 op = groups->by == BY_OP ? min_u64(io->op, IOTRACE_OP_OTHER) : 0;
	struct group_key key = { text_key(name), (u64)io->dev << 8 | op };
	struct group *group = group_named(groups, key, name);

	if (group) {
		group->number = io->dev;
		group->op = op;
		group->covered = stream_is_covered(stream, io);
	}
	return group;
}

/*
 * A process is called after its main thread, once that has been seen. If that then has
 * another name, after an exec or because the PID was reused, a new row begins.
 */
static struct group *group_of_process(struct groups *groups, const struct iotrace_rec_io *io)
{
	struct group_key key = { .high = (u64)io->pid + 1 };
	struct group *first, *group;

	if (io->flags & IOTRACE_IO_NO_OWNER)
		return group_of_text(groups, NULL);
	first = group_named(groups, key, io->comm);
	if (!first)
		return NULL;
	first->number = io->pid;
	if (io->tid == io->pid) {
		if (!first->renamed && group_set_name(first, io->comm, &groups->bytes))
			return NULL;
		first->renamed = text_key(io->comm);
	}
	if (!first->renamed || first->renamed == text_key(first->name))
		return first;
	key.low = first->renamed;
	group = group_named(groups, key, io->comm);
	if (group)
		group->number = io->pid;
	return group;
}

static struct group *group_of_stack(struct groups *groups, struct context *context,
				    const struct iotrace_detail *detail)
{
	const char *lua = context_name(context, detail->lua_stack);
	const char *native = context_name(context, detail->stack);
	struct group_key key = { lua ? detail->lua_stack : 0, native ? detail->stack : 0 };

	return group_of_pair(groups, key, lua, STACK_LUA_END, native);
}

struct group *group_of_io(struct groups *groups, struct stream *stream,
			  const struct iotrace_rec_io *io)
{
	struct context *context = &stream->context;

	switch (groups->by) {
	case BY_PROCESS:
		return group_of_process(groups, io);
	case BY_CGROUP:
		return group_of_text(groups, context_cgroup(context, io->cgroup));
	case BY_FILE:
		return group_of_text(groups, context_file(context, io, NULL));
	case BY_STACK:
		return group_of_stack(groups, context, io_detail(io));
	default:
		return group_of_disk(groups, stream, io);
	}
}

struct group *group_of_name(struct groups *groups, struct context *context, u64 scope, u64 name)
{
	struct group_key key = { scope, name };
	struct group *group = table_find(groups->table, key);

	if (group && group->name)
		return group;
	return group_of_pair(groups, key, context_name(context, scope), ":",
			     context_name(context, name));
}

int groups_put_io(struct groups *groups, struct stream *stream, const struct iotrace_rec_io *io)
{
	bool of_disks = groups->by == BY_DISK || groups->by == BY_OP;
	struct group *group;

	if (!of_disks && stream_is_covered(stream, io))
		return 0;
	group = group_of_io(groups, stream, io);
	if (!group)
		return ERR_FAILED;
	return group_add_io(group, io, of_disks || groups->split, &groups->bytes) ?:
		       groups_trim(groups);
}
