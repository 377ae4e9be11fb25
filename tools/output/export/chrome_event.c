// SPDX-License-Identifier: GPL-2.0
/* Writes trace events, and names the threads and disks that they are on. */
#include <stdio.h>
#include <xxhash.h>

#include "event/fields.h"
#include "output/export/chrome.h"

/* Disks and lanes are numbered above every real task. Further disks share the last number. */
#define DISKS_MAX 1024

static void json_microseconds(struct json *json, const char *key, u64 ns)
{
	char text[NUMBER_SIZE], *point = put_decimal(text, ns / NSEC_PER_USEC);

	*put_decimal(point, NSEC_PER_USEC + ns % NSEC_PER_USEC) = '\0';
	*point = '.';
	json_literal(json, key, text);
}

static u64 since_origin(const struct chrome *chrome, u64 time_ns)
{
	return time_ns - min_u64(time_ns, chrome->origin_ns);
}

struct json chrome_event(struct chrome *chrome, const char *phase, const char *category,
			 const char *name, struct place place)
{
	struct json json = { .out = chrome->exporter.view.out };

	out_string(json.out, chrome->has_events ? ",\n" : "\n");
	chrome->has_events = true;
	json_open(&json, NULL, '{');
	json_string(&json, "ph", phase);
	json_string(&json, "cat", category);
	json_string(&json, "name", name ?: "?");
	json_u64(&json, "pid", place.pid);
	json_u64(&json, "tid", place.tid);
	json_microseconds(&json, "ts", since_origin(chrome, place.time_ns));
	return json;
}

struct json chrome_slice(struct chrome *chrome, const char *category, const char *name,
			 struct place place, u64 end_ns)
{
	struct json json = chrome_event(chrome, "X", category, name, place);

	json_microseconds(&json, "dur",
			  since_origin(chrome, end_ns) - since_origin(chrome, place.time_ns));
	return json;
}

/* The ID is text, since a double would round it. */
void chrome_bind(struct json *json, u64 id, unsigned int ends)
{
	char text[NUMBER_SIZE];

	snprintf(text, sizeof(text), "0x%llx", id);
	json_string(json, "bind_id", text);
	if (ends & ARROW_IN)
		json_bool(json, "flow_in", true);
	if (ends & ARROW_OUT)
		json_bool(json, "flow_out", true);
}

void chrome_name(struct chrome *chrome, const char *what, u32 pid, u32 tid, const char *name)
{
	struct json json = chrome_event(chrome, "M", NULL, what, (struct place){ pid, tid, 0 });

	json_open(&json, "args", '{');
	json_string(&json, "name", name);
	chrome_end_args(&json);
}

struct place chrome_place(struct chrome *chrome, struct thread_node *thread, u64 time_ns)
{
	if (thread->renamed) {
		const struct thread_node *leader =
			table_find(chrome->exporter.tree.threads, thread->pid);

		if (leader && leader->known)
			chrome_name(chrome, "process_name", thread->pid, thread->key, leader->comm);
		chrome_name(chrome, "thread_name", thread->pid, thread->key, thread->comm);
		thread->renamed = false;
	}
	return (struct place){ thread->pid, thread->key, time_ns };
}

struct chrome_disk *chrome_disk(struct chrome *chrome, u32 dev)
{
	struct context *context = chrome->exporter.context;
	struct short_text scratch;
	const char *label = device_label(context, dev, 0, &scratch) ?: "?";
	u64 key = XXH3_64bits_withSeed(label, strlen(label),
				       (u64)context_disk_sequence(context, dev) << 32 | dev);
	struct chrome_disk *disk = table_find(chrome->disks, key);
	u32 count = HASH_COUNT(chrome->disks);
	struct event_text name;

	if (disk || count == DISKS_MAX)
		return disk ?: chrome->last_disk;
	disk = calloc(1, sizeof(*disk));
	if (disk)
		*disk = (struct chrome_disk){ .key = key,
					      .pid = PID_LIMIT + count * (CHROME_LANES_MAX + 1) };
	if (!disk || !table_add(chrome->disks, disk)) {
		free(disk);
		chrome->exporter.view.error = fail_memory();
		return NULL;
	}
	name.len = 0;
	event_text_add(&name, "disk ");
	event_text_add(&name, label);
	chrome_name(chrome, "process_name", disk->pid, disk->pid,
		    count + 1 == DISKS_MAX ? "other disks" : name.text);
	chrome->last_disk = disk;
	return disk;
}
