// SPDX-License-Identifier: GPL-2.0
/*
 * Trace-event JSON. An arrow can end only on a slice of a thread, so each disk poses as a
 * process, with as many threads, the lanes, as keep its I/Os from overlapping.
 */
#include <stdio.h>
#include <xxhash.h>

#include "base/sorter.h"
#include "output/export/export.h"
#include "output/export/lanes.h"
#include "output/rows.h"
#include "output/summary.h"

/* Disks and lanes are numbered above every real task. Further disks share the last number. */
#define DISKS_MAX 1024
#define LANES_MAX 1024

struct disk {
	u64 key; /* a device's number and its name can both pass to another */
	u32 pid;
	struct lanes lanes;
	UT_hash_handle hh;
};

struct chrome {
	struct exporter exporter;
	struct disk *disks, *last_disk;
	struct sorter early_notes; /* on threads whose process was not known yet */
	u64 last_id;
	bool has_events;
};

static void json_microseconds(struct json *json, const char *key, u64 ns)
{
	char text[NUMBER_SIZE], *point = put_decimal(text, ns / NSEC_PER_USEC);

	*put_decimal(point, NSEC_PER_USEC + ns % NSEC_PER_USEC) = '\0';
	*point = '.';
	json_literal(json, key, text);
}

struct place {
	u32 pid, tid;
	u64 time_ns;
};

/* Leaves the event open. */
static struct json event_begin(struct chrome *chrome, const char *phase, const char *category,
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
	json_microseconds(&json, "ts", place.time_ns);
	return json;
}

static void event_end_args(struct json *json)
{
	out_string(json->out, "}}");
}

static void chrome_name(struct chrome *chrome, const char *what, u32 pid, u32 tid, const char *name)
{
	struct json json = event_begin(chrome, "M", NULL, what, (struct place){ pid, tid, 0 });

	json_open(&json, "args", '{');
	json_string(&json, "name", name);
	event_end_args(&json);
}

static struct place chrome_place(struct chrome *chrome, struct thread_node *thread, u64 time_ns)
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

static void hit_json(struct json *json, const struct record_hit *hit)
{
	static const char *const keys[] = {
		[ROLE_ARGUMENT] = "args",
		[ROLE_RESULT] = "retval",
		[ROLE_CALLER] = "caller",
		[ROLE_RETURN_AT] = "return_at",
	};

	for (enum arg_role role = 0; role < ARRAY_SIZE(keys); role++) {
		struct args args = args_of(hit);
		struct arg arg;

		if (!args_next_in(&args, role, &arg))
			continue;
		if (role <= ROLE_RESULT)
			args_json(json, keys[role], hit, role);
		else
			json_string(json, keys[role], arg.text);
	}
}

static void chrome_close(void *data, struct thread_node *thread, u64 end_ns,
			 const struct record_hit *call)
{
	struct chrome *chrome = data;
	const struct call_node *span = thread->top;
	struct json json = event_begin(chrome, "X", "call",
				       context_name(chrome->exporter.context, span->name),
				       chrome_place(chrome, thread, span->start_ns));

	json_microseconds(&json, "dur", end_ns - span->start_ns);
	json_open(&json, "args", '{');
	if (!call || call->end != CALL_RETURN)
		json_string(&json, "end", call ? call_end_name(call->end) : "cut");
	if (call)
		hit_json(&json, call);
	event_end_args(&json);
}

static void chrome_hit(void *data, struct thread_node *thread, const struct record_hit *hit)
{
	bool is_call = hit->rec.type == RECORD_CALL;
	struct chrome *chrome = data;
	struct event_text name;
	struct json json;

	name.len = 0;
	hit_name(&name, chrome->exporter.context, hit);
	json = event_begin(chrome, "i", kind_info(&hit->rec)->label, name.text,
			   chrome_place(chrome, thread, hit->rec.time_ns));
	json_string(&json, "s", "t");
	json_open(&json, "args", '{');
	if (is_call)
		json_string(&json, "end", call_end_name(hit->end));
	if (is_call && call_is_timed(hit))
		json_u64(&json, "duration_ns", hit->rec.time_ns - hit->start_ns);
	hit_json(&json, hit);
	event_end_args(&json);
}

static struct disk *chrome_disk(struct chrome *chrome, u32 dev)
{
	struct context *context = chrome->exporter.context;
	struct short_text scratch;
	const char *label = device_label(context, dev, 0, &scratch) ?: "?";
	u64 key = XXH3_64bits_withSeed(label, strlen(label),
				       (u64)context_disk_sequence(context, dev) << 32 | dev);
	struct disk *disk = table_find(chrome->disks, key);
	u32 count = HASH_COUNT(chrome->disks);
	struct event_text name;

	if (disk || count == DISKS_MAX)
		return disk ?: chrome->last_disk;
	disk = calloc(1, sizeof(*disk));
	if (disk)
		*disk = (struct disk){ .key = key, .pid = PID_LIMIT + count * (LANES_MAX + 1) };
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

static void chrome_arrow(struct chrome *chrome, const struct iotrace_rec_io *io, struct place to)
{
	struct origin origin = calltree_origin(&chrome->exporter.tree, io);
	struct json json;

	if (!origin.in_span)
		return;
	json = event_begin(chrome, "s", "submit", "submit",
			   (struct place){ origin.pid, origin.tid, origin.time_ns });
	json_u64(&json, "id", ++chrome->last_id);
	json_close(&json, '}');
	to.time_ns = min_u64(max_u64(to.time_ns, origin.time_ns), io->rec.time_ns);
	json = event_begin(chrome, "f", "submit", "submit", to);
	json_u64(&json, "id", chrome->last_id);
	json_string(&json, "bp", "e");
	json_close(&json, '}');
}

static void chrome_slice(struct chrome *chrome, struct disk *disk, const struct iotrace_rec_io *io)
{
	bool timed = !(io->flags & IOTRACE_IO_NO_START), has_lane;
	struct place place = { disk->pid, disk->pid, timed ? io->start_ns : io->rec.time_ns };
	size_t lanes = disk->lanes.count;
	char name[NUMBER_SIZE];
	struct json json;
	u32 lane;

	has_lane =
		lanes_take(&disk->lanes, place.time_ns, io->rec.time_ns, lanes < LANES_MAX, &lane);
	place.tid += has_lane ? 1 + lane : 0;
	if (disk->lanes.count > lanes) {
		snprintf(name, sizeof(name), "lane %u", lane + 1);
		chrome_name(chrome, "thread_name", place.pid, place.tid, name);
	}

	json = event_begin(chrome,
			   !timed   ? "i" :
			   has_lane ? "X" :
				      "b",
			   "io", op_name(io->op), place);
	if (!timed)
		json_string(&json, "s", "t");
	else if (has_lane)
		json_microseconds(&json, "dur", io->rec.time_ns - io->start_ns);
	else
		json_u64(&json, "id", ++chrome->last_id);
	json_open(&json, "args", '{');
	io_json(&json, NULL, chrome->exporter.context, &io->rec);
	event_end_args(&json);

	if (timed && has_lane) {
		chrome_arrow(chrome, io, place);
	} else if (timed) {
		place.time_ns = io->rec.time_ns;
		json = event_begin(chrome, "e", "io", op_name(io->op), place);
		json_u64(&json, "id", chrome->last_id);
		json_close(&json, '}');
	}
}

/* It is on the thread @tid if that is known, and else across the whole trace. */
static void chrome_instant(struct chrome *chrome, const char *category, u32 tid, u64 time_ns,
			   const char *text)
{
	struct thread_node *thread = tid ? table_find(chrome->exporter.tree.threads, tid) : NULL;
	struct json json = event_begin(chrome, "i", category, text,
				       thread ? chrome_place(chrome, thread, time_ns) :
						(struct place){ .time_ns = time_ns });

	json_string(&json, "s", thread ? "t" : "g");
	json_open(&json, "args", '{');
	if (tid)
		json_u64(&json, "tid", tid);
	event_end_args(&json);
}

static int chrome_early_note(void *chrome, const struct sorted *item)
{
	chrome_instant(chrome, "note", item->group, item->time_ns, item->data);
	return 0;
}

static void chrome_remark(struct exporter *exporter, const struct iotrace_rec *rec,
			  const char *text)
{
	struct chrome *chrome = (struct chrome *)exporter;
	size_t size = strlen(text) + 1;
	u32 tid = note_tid(rec);

	if (tid && !table_find(exporter->tree.threads, tid) && size <= SORTER_DATA_MAX)
		exporter->view.error =
			sorter_add(&chrome->early_notes, tid, rec->time_ns, text, size);
	else
		chrome_instant(chrome, kind_info(rec)->label, tid, rec->time_ns, text);
}

static void chrome_io(struct exporter *exporter, const struct iotrace_rec_io *io)
{
	struct chrome *chrome = (struct chrome *)exporter;
	struct disk *disk;

	export_name_process(exporter, io);
	if (!(io->flags & IOTRACE_IO_NO_OWNER))
		calltree_thread(&exporter->tree, io->tid, io->pid, io->comm);
	disk = chrome_disk(chrome, io->dev);
	if (disk)
		chrome_slice(chrome, disk, io);
}

static int chrome_begin(struct exporter *exporter)
{
	out_string(exporter->view.out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
	return 0;
}

/* A process's name may become known only after its threads were shown. */
static void chrome_name_processes(struct chrome *chrome)
{
	struct thread_node *threads = chrome->exporter.tree.threads;

	for (struct thread_node *thread = threads; thread; thread = thread->hh.next) {
		struct thread_node *leader = table_find(threads, thread->pid);

		if (thread->known && !thread->renamed && leader && leader->known)
			chrome_place(chrome, leader, 0);
	}
}

static int chrome_end(struct exporter *exporter)
{
	struct chrome *chrome = (struct chrome *)exporter;
	int err = sorter_drain(&chrome->early_notes, chrome_early_note, chrome);
	struct json json = { .out = exporter->view.out, .comma = true };

	chrome_name_processes(chrome);
	out_string(json.out, "\n]");
	json_open(&json, "otherData", '{');
	header_json(&json, exporter->context);
	summary_json(&json, &exporter->source->stream.totals);
	out_string(json.out, "}}\n");
	return err;
}

static int chrome_init(struct exporter *exporter)
{
	exporter->tree.hooks = (struct span_hooks){ exporter, NULL, chrome_close, chrome_hit };
	return export_file_open(&exporter->outfile, exporter->spec->output, exporter->source);
}

static void disk_destroy(struct disk *disk)
{
	free(disk->lanes.items);
	free(disk);
}

static void chrome_deinit(struct exporter *exporter)
{
	struct chrome *chrome = (struct chrome *)exporter;

	sorter_deinit(&chrome->early_notes);
	table_clear(chrome->disks, disk_destroy);
}

const struct export_format export_chrome = {
	.name = "chrome",
	.size = sizeof(struct chrome),
	.follows_calls = true,
	.init = chrome_init,
	.begin = chrome_begin,
	.io = chrome_io,
	.remark = chrome_remark,
	.end = chrome_end,
	.deinit = chrome_deinit,
};
