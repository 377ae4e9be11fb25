// SPDX-License-Identifier: GPL-2.0
/* A wait as a line of JSON. What does not apply is null. */
#include "event/wait_json.h"

#include "base/json.h"
#include "event/context.h"

static void json_text_or_null(struct json *json, const char *key, const char *text)
{
	if (text)
		json_string(json, key, text);
	else
		json_literal(json, key, "null");
}

static const char *file_path(struct context *context, u64 file)
{
	return file ? context_content(context, IOTRACE_CONTENT_FILE, file, NULL) : NULL;
}

static void part_json(struct json *json, struct context *context, const struct wait_part *part)
{
	json_open(json, NULL, '{');
	json_string(json, "cause", cause_name(part->cause));
	json_u64(json, "ns", part->ns);
	json_string(json, "root", cause_name(part->root));
	json_text_or_null(json, "disk", context_disk(context, part->dev));
	json_text_or_null(json, "chain", context_name(context, part->chain));
	if (part->pid || part->cgroup || part->file) {
		json_open(json, "culprit", '{');
		if (part->pid)
			json_u64(json, "pid", part->pid);
		else
			json_literal(json, "pid", "null");
		json_text_or_null(json, "comm", part->pid ? part->comm : NULL);
		json_text_or_null(json, "cgroup", context_cgroup(context, part->cgroup));
		json_text_or_null(json, "file", file_path(context, part->file));
		json_close(json, '}');
	} else {
		json_literal(json, "culprit", "null");
	}
	json_close(json, '}');
}

void wait_json(struct json *json, const struct columns *columns, struct context *context,
	       const struct iotrace_rec *rec)
{
	const struct record_wait *wait = (const void *)rec;

	json_u64(json, "start_ns", wait->start_ns);
	json_u64(json, "end_ns", rec->time_ns);
	json_u64(json, "duration_ns", wait->duration_ns);
	json_u64(json, "pid", wait->pid);
	json_u64(json, "tid", wait->tid);
	json_string(json, "comm", wait->comm);
	json_text_or_null(json, "cgroup", context_cgroup(context, wait->cgroup));
	json_text_or_null(json, "syscall", context_name(context, wait->syscall));
	json_text_or_null(json, "file", file_path(context, wait->file));
	json_open(json, "causes", '[');
	for (size_t i = 0; i < wait->nr_parts; i++)
		part_json(json, context, &wait->parts[i]);
	json_close(json, ']');
}
