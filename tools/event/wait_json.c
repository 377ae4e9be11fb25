// SPDX-License-Identifier: GPL-2.0
/* A wait as a line of JSON. The keys that scripts rely on are null where they do not apply. */
#include "event/wait_json.h"

#include "event/event_json.h"
#include "event/event_text.h"

void culprit_json(struct json *json, const struct culprit *culprit)
{
	if (culprit->kind == CULPRIT_NOBODY) {
		json_literal(json, "culprit", "null");
		return;
	}
	json_open(json, "culprit", '{');
	if (culprit->pid)
		json_u64(json, "pid", culprit->pid);
	else
		json_literal(json, "pid", "null");
	json_string_or_null(json, "comm", culprit->comm);
	json_string_or_null(json, "cgroup", culprit->cgroup);
	json_string_or_null(json, "file", culprit->file);
	json_string_or_null(json, "disk", culprit->disk);
	json_string(json, "container", culprit->container);
	json_close(json, '}');
}

static void list_json(struct json *json, const char *key, const char *lines)
{
	if (lines)
		lines_json(json, key, lines);
	else
		json_literal(json, key, "[]");
}

void reason_json(struct json *json, const struct reason *reason)
{
	culprit_json(json, &reason->culprit);
	json_string(json, "root", cause_name(reason->root));
	json_string_or_null(json, "disk", reason->disk);
	list_json(json, "chain", reason->chain);
	list_json(json, "settings", reason->settings);
}

static void part_json(struct json *json, struct context *context, const struct wait_part *part)
{
	struct short_text scratch;
	struct reason reason = part_reason(context, part, &scratch);

	json_open(json, NULL, '{');
	json_string(json, "cause", cause_name(part->cause));
	json_u64(json, "ns", part->ns);
	reason_json(json, &reason);
	if (part->waker_tid)
		json_u64(json, "waker_tid", part->waker_tid);
	json_close(json, '}');
}

void wait_json(struct json *json, const struct columns *columns, struct context *context,
	       const struct iotrace_rec *rec)
{
	const struct record_wait *wait = (const void *)rec;

	fields_json(json, context, rec, FIELD_START, FIELD_TIME, FIELD_DURATION, FIELD_PID,
		    FIELD_TID, FIELD_COMM);
	json_string_or_null(json, "cgroup", context_cgroup(context, wait->cgroup));
	json_string_or_null(json, "syscall", context_name(context, wait->syscall));
	json_string_or_null(json, "file", wait_path(context, wait->file));
	json_bool(json, "ended", wait_has_ended(wait));
	json_bool(json, "older", wait->flags & WAIT_OLDER);
	json_bool(json, "fault", wait->flags & WAIT_FAULT);
	fields_json(json, context, rec, FIELD_PROCESS, FIELD_CONTAINER, FIELD_CONTAINER_ID,
		    FIELD_POD, FIELD_POD_NAMESPACE, FIELD_FUNCTION, FIELD_STACK, FIELD_LUA_STACK,
		    FIELD_PYTHON_STACK, FIELD_FILE_OP);
	json_open(json, "causes", '[');
	for (size_t i = 0; i < wait->nr_parts; i++)
		part_json(json, context, &wait->parts[i]);
	json_close(json, ']');
}
