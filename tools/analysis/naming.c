// SPDX-License-Identifier: GPL-2.0
#include "analysis/naming.h"
#include "base/error.h"
#include "event/file_op_values.h"
#include "event/frames.h"

static const char *unless_empty(const char *text)
{
	return text && *text ? text : NULL;
}

static void name_by_text(struct naming *naming, const char *text)
{
	*naming->key = part_key_of_text(text);
	naming->part->texts[PART_NAME] = text;
}

/* Returns whether the share has no owner. There is a row for each reason. */
static bool name_if_unowned(struct naming *naming)
{
	if (!(naming->share->flags & IOTRACE_IO_NO_OWNER))
		return false;
	if (naming->has_origin) {
		naming->part->is_unowned = true;
		naming->part->unknown = naming->share->unknown;
		naming->key->low = naming->share->unknown + 1;
	}
	return true;
}

/*
 * Describes the device that now has the number @dev, and returns what tells it from the others
 * that have had it. Without a sequence, another alias has to be taken for another device.
 */
static u64 describe_disk(struct part *part, struct context *context, u32 dev)
{
	const struct device_facts *device = context_device(context, dev);

	part->texts[PART_NAME] = context_disk(context, dev);
	part->texts[PART_ALIAS] = device ? unless_empty(device->alias) : NULL;
	part->number = dev;
	part->inner = context_disk_sequence(context, dev);
	part->stacked = device && device->stacked;
	part->over_traced = device && device->covered;
	return text_key(part->texts[PART_NAME]) +
	       3 * (part->inner ?: text_key(part->texts[PART_ALIAS]));
}

static void name_disk(struct naming *naming, u8 op)
{
	naming->key->high = describe_disk(naming->part, naming->context, naming->dev);
	naming->key->low = (u64)naming->dev << 8 | op;
	naming->part->op = op;
	naming->may_change = true;
}

/* The names that a PID's main thread has had in its own I/O. */
struct main_thread {
	char first[IOTRACE_COMM_SIZE];
	char latest[IOTRACE_COMM_SIZE];
};

static const struct main_thread *main_thread_find(struct groups *groups, u32 pid)
{
	return (const void *)names_get(&groups->main_threads, pid);
}

/* An I/O with no origin has only its thread's name, which serves until the main one is seen. */
static int name_process_by_threads(struct naming *naming)
{
	const struct iotrace_share *share = naming->share;
	const struct main_thread *known = main_thread_find(naming->groups, share->pid);

	if (share->tid == share->pid && (!known || strcmp(known->latest, share->comm) != 0)) {
		struct main_thread seen;

		memcpy(seen.first, known ? known->first : share->comm, sizeof(seen.first));
		memcpy(seen.latest, share->comm, sizeof(seen.latest));
		if (names_set_bytes(&naming->groups->main_threads, share->pid, (const char *)&seen,
				    sizeof(seen)) < 0)
			return ERR_FAILED;
		known = main_thread_find(naming->groups, share->pid);
		naming->may_change = true;
	}
	naming->part->texts[PART_NAME] = known ? known->latest : share->comm;
	if (known && strcmp(known->latest, known->first) != 0)
		naming->key->low = text_key(known->latest);
	return 0;
}

/* If the main thread gets another name, after an exec or as the PID is reused, a new row begins. */
static int name_process(struct naming *naming)
{
	const struct iotrace_share *share = naming->share;
	struct container container;

	if (name_if_unowned(naming))
		return 0;
	if (naming->groups->joins_processes && *share->process) {
		name_by_text(naming, share->process);
		return 0;
	}
	naming->key->high = (u64)share->pid + 1;
	naming->part->number = share->pid;
	if (!*share->process)
		return name_process_by_threads(naming);
	naming->key->low = text_key(share->process);
	naming->part->texts[PART_NAME] = share->process;
	naming->part->inner = share->ns_pid;
	if (share->ns_pid && context_container(naming->context, share->cgroup, &container))
		naming->part->texts[PART_ALIAS] = unless_empty(container.name);
	naming->may_change |= share->ns_pid;
	return 0;
}

/* As with a process, another name begins another row. */
static void name_thread(struct naming *naming)
{
	const struct iotrace_share *share = naming->share;

	if (name_if_unowned(naming))
		return;
	*naming->key = (struct part_key){ ((u64)share->pid << 32 | share->tid) + 1,
					  text_key(share->comm) };
	naming->part->texts[PART_NAME] = share->comm;
	naming->part->number = share->tid;
	naming->part->inner = share->pid;
}

/* An I/O with no owner may still have been charged to a cgroup. */
static void name_cgroup(struct naming *naming)
{
	const char *path = context_cgroup(naming->context, naming->share->cgroup);

	if (path || !name_if_unowned(naming))
		name_by_text(naming, path);
}

/* Only a known owner in a known cgroup can be said to be the host's. */
static void name_container(struct naming *naming)
{
	struct part *part = naming->part;
	struct container container;

	if (context_container(naming->context, naming->share->cgroup, &container)) {
		*naming->key = part_key_of_text(container.id);
		part->texts[PART_NAME] = unless_empty(container.name);
		part->texts[PART_ALIAS] = container.id;
		part->texts[PART_POD] = unless_empty(container.pod);
		part->texts[PART_NAMESPACE] = unless_empty(container.pod_namespace);
		naming->may_change |= *container.name;
	} else if (!name_if_unowned(naming) &&
		   context_cgroup(naming->context, naming->share->cgroup)) {
		naming->key->low = UINT64_MAX;
		part->is_host = true;
	}
}

static void name_file(struct naming *naming)
{
	const struct iotrace_share *share = naming->share;
	const char *path = context_content(naming->context, share->content, share->file, NULL);

	if (path && naming->groups->renames.newest)
		path = renames_follow(&naming->groups->renames, naming->path, path,
				      naming->start_ns);
	name_by_text(naming, path);
}

static void name_by_start(struct naming *naming, const char *text, size_t len)
{
	char *copy = naming->starts[naming->part - naming->parts];

	*(char *)mempcpy(copy, text, min_u64(len, FILE_PATH_MAX)) = '\0';
	name_by_text(naming, copy);
}

/* What has no path, such as the journal, keeps the name that it has by file. */
static void name_part_of_path(struct naming *naming, enum by by)
{
	const struct iotrace_share *share = naming->share;
	const char *path = context_content(naming->context, share->content, share->file, NULL);
	const char *slash = path ? strrchr(path, '/') : NULL, *dot;

	if (!slash) {
		name_by_text(naming, path);
	} else if (by == BY_DIR) {
		name_by_start(naming, path, slash - path ?: 1);
	} else {
		dot = strrchr(slash, '.');
		name_by_text(naming, dot && dot > slash + 1 ? dot : "[none]");
	}
}

/* Lua is nearer to the programmer than the interpreter that runs it. */
static void name_caller(struct naming *naming)
{
	const struct record_hit *hit = naming->groups->call.hit;
	const char *lua = context_name(naming->context, naming->lua_stack);
	bool is_lua = hit && hit->rec.type != RECORD_USDT &&
		      !strcmp(context_name(naming->context, hit->scope) ?: "", "lua");
	struct frame_text caller;
	bool found;

	if (lua)
		found = is_lua ? frames_caller(lua, INNERMOST_PROBED, &caller) :
				 frames_next(&lua, &caller);
	else
		found = frames_caller(context_name(naming->context, naming->stack),
				      naming->innermost, &caller);
	if (found)
		name_by_start(naming, caller.text, frame_place_len(&caller));
}

static void name_stack(struct naming *naming)
{
	const char *lua = context_name(naming->context, naming->lua_stack);
	const char *native = context_name(naming->context, naming->stack);

	*naming->key = (struct part_key){ lua ? naming->lua_stack : 0, native ? naming->stack : 0 };
	naming->part->texts[PART_NAME] = native;
	naming->part->texts[PART_ALIAS] = lua;
}

static void name_function(struct naming *naming)
{
	const struct charged_call *call = &naming->groups->call;
	const char *name = context_name(naming->context, call->name);
	const char *scope = context_name(naming->context, call->scope);

	*naming->key = (struct part_key){ call->scope, call->name };
	if (scope)
		stpcpy(stpcpy(stpcpy(naming->name, scope), ":"), name ?: "");
	naming->part->texts[PART_NAME] = scope ? naming->name : name;
}

/* As with a function, the low half of the key is 0 only outside every call. */
static void name_value(struct naming *naming)
{
	const struct groups *groups = naming->groups;
	struct arg arg;

	if (groups->call.hit &&
	    hit_value(naming->context, groups->call.hit, groups->by.value, &arg))
		name_by_text(naming, arg_text(&arg, &naming->value));
	naming->key->low = !!groups->call.name;
}

static int name_part(struct naming *naming, enum by by)
{
	switch (by) {
	case BY_DISK:
	case BY_OP:
		name_disk(naming, by == BY_OP ? naming->op : 0);
		break;
	case BY_PROCESS:
		return name_process(naming);
	case BY_THREAD:
		name_thread(naming);
		break;
	case BY_DIR:
	case BY_EXT:
		name_part_of_path(naming, by);
		break;
	case BY_CALLER:
		name_caller(naming);
		break;
	case BY_COMM:
		if (!name_if_unowned(naming))
			name_by_text(naming, naming->share->comm);
		break;
	case BY_CGROUP:
		name_cgroup(naming);
		break;
	case BY_CONTAINER:
		name_container(naming);
		break;
	case BY_FILE:
		name_file(naming);
		break;
	case BY_CAUSE:
		name_by_text(naming, cause_name(naming->cause));
		break;
	case BY_STACK:
		name_stack(naming);
		break;
	case BY_FUNCTION:
	case BY_PROBE:
		name_function(naming);
		break;
	case BY_VALUE:
		name_value(naming);
		break;
	case BY_COUNT:
		break;
	}
	return 0;
}

/* What is inside a call is in the call's row, and so goes by the call's thread and stacks. */
static void naming_take_call(struct naming *naming, const struct record_hit *hit)
{
	struct iotrace_share *share = &naming->call_share;

	*share = (struct iotrace_share){ .file = naming->share->file,
					 .content = naming->share->content,
					 .cgroup = hit->cgroup,
					 .pid = hit->pid,
					 .tid = hit->tid };
	memcpy(share->comm, hit->comm, sizeof(share->comm));
	naming->innermost = INNERMOST_PROBED;
	if (hit_file_op(hit)) {
		memcpy(share->process, hit_file_op(hit)->process, sizeof(share->process));
		naming->innermost = file_op_innermost(hit_file_op(hit));
	}
	naming->share = share;
	naming->stack = hit_stack_ids(hit).user;
	naming->lua_stack = hit_stack_ids(hit).lua;
}

int name_row(struct naming *naming)
{
	struct groups *groups = naming->groups;
	struct part *parts = naming->parts;

	if (groups->call.hit)
		naming_take_call(naming, groups->call.hit);
	naming->row_key = (struct group_key){ 0 };
	naming->may_change = false;
	for (size_t i = 0; i < grouping_count(&groups->by); i++) {
		parts[i] = (struct part){ 0 };
		naming->key = &naming->row_key.parts[i];
		naming->part = &parts[i];
		if (name_part(naming, groups->by.keys[i]))
			return ERR_FAILED;
	}
	return 0;
}

static int refresh_disk(struct groups *groups, struct context *context, struct part *part,
			struct part_key key)
{
	struct part now = { .op = part->op };

	if (describe_disk(&now, context, part->number) == key.high)
		return part_set(part, &now, &groups->bytes);
	part->replaced |= part->inner && now.inner;
	return 0;
}

static int refresh_process(struct groups *groups, struct part *part, struct part_key key)
{
	const struct main_thread *known =
		key.high && !key.low ? main_thread_find(groups, part->number) : NULL;

	return known ? part_set_text(part, PART_NAME, known->first, &groups->bytes) : 0;
}

int groups_refresh(struct groups *groups, struct context *context)
{
	int err = 0;

	for (size_t i = 0; i < grouping_count(&groups->by); i++) {
		enum by by = groups->by.keys[i];

		for (struct group *group = groups->table; group && !err; group = group->hh.next) {
			if (BY_BIT(by) & BY_DISKS)
				err = refresh_disk(groups, context, &group->parts[i],
						   group->key.parts[i]);
			else if (by == BY_PROCESS)
				err = refresh_process(groups, &group->parts[i],
						      group->key.parts[i]);
		}
	}
	return err;
}
