// SPDX-License-Identifier: GPL-2.0
/*
 * Trace-event JSON. An arrow can end only on a slice of a thread, so each disk poses as a
 * process, with as many threads, the lanes, as keep its I/Os from overlapping.
 */
#include <stdio.h>

#include "analysis/calltree.h"
#include "base/sorter.h"
#include "event/words.h"
#include "output/export/export.h"
#include "output/export/lanes.h"
#include "output/rows.h"
#include "output/summary.h"

/* Disks and lanes are numbered above every real task. Further disks share the last number. */
#define DISKS_MAX 1024
#define LANES_MAX 1024

struct disk {
	u32 key;
	u32 pid;
	struct lanes lanes;
	UT_hash_handle hh;
};

struct chrome {
	struct exporter exporter;
	struct context *context;
	struct calltree tree;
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
		const struct thread_node *leader = table_find(chrome->tree.threads, thread->pid);

		chrome_name(chrome, "process_name", thread->pid, thread->key,
			    leader && leader->known ? leader->comm : thread->comm);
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
				       context_name(chrome->context, span->name),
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
	hit_name(&name, chrome->context, hit);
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
	struct disk *disk = table_find(chrome->disks, dev);
	u32 count = HASH_COUNT(chrome->disks);
	struct short_text scratch;
	struct event_text name;

	if (disk || count == DISKS_MAX)
		return disk ?: chrome->last_disk;
	disk = calloc(1, sizeof(*disk));
	if (disk)
		*disk = (struct disk){ .key = dev, .pid = PID_LIMIT + count * (LANES_MAX + 1) };
	if (!disk || !table_add(chrome->disks, disk)) {
		free(disk);
		chrome->exporter.view.error = fail_memory();
		return NULL;
	}
	name.len = 0;
	event_text_add(&name, "disk ");
	event_text_add(&name, device_label(chrome->context, dev, 0, &scratch) ?: "?");
	chrome_name(chrome, "process_name", disk->pid, disk->pid,
		    count + 1 == DISKS_MAX ? "other disks" : name.text);
	chrome->last_disk = disk;
	return disk;
}

static void chrome_arrow(struct chrome *chrome, const struct iotrace_rec_io *io, struct place to)
{
	struct origin origin = calltree_origin(&chrome->tree, io);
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

static void chrome_io(struct chrome *chrome, struct disk *disk, const struct iotrace_rec_io *io)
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
	io_json(&json, NULL, chrome->context, io);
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
static void chrome_remark(struct chrome *chrome, const char *category, u32 tid, u64 time_ns,
			  const char *text)
{
	struct thread_node *thread = tid ? table_find(chrome->tree.threads, tid) : NULL;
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
	chrome_remark(chrome, "note", item->group, item->time_ns, item->data);
	return 0;
}

static void chrome_other(struct chrome *chrome, const struct iotrace_rec *rec)
{
	u32 tid = note_tid(rec);
	struct event_text words;

	words.len = 0;
	event_text_remark(&words, chrome->context, rec);
	if (tid && !table_find(chrome->tree.threads, tid) && words.len < SORTER_DATA_MAX)
		chrome->exporter.view.error = sorter_add(&chrome->early_notes, tid, rec->time_ns,
							 words.text, words.len + 1);
	else
		chrome_remark(chrome, kind_info(rec)->label, tid, rec->time_ns, words.text);
}

static void chrome_put(struct view *view, struct stream *stream, const struct iotrace_rec *rec)
{
	const struct iotrace_rec_io *io = (const void *)rec;
	struct chrome *chrome = (struct chrome *)view;
	struct disk *disk;

	switch (record_kind(rec)) {
	case KIND_BEGIN:
		out_string(view->out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
		break;
	case KIND_IO:
		if (!(io->flags & IOTRACE_IO_NO_OWNER))
			calltree_thread(&chrome->tree, io->tid, io->pid, io->comm);
		disk = chrome_disk(chrome, io->dev);
		if (disk)
			chrome_io(chrome, disk, io);
		break;
	case KIND_WAITING:
	case KIND_OLDER:
	case KIND_NOTE:
	case KIND_LOST:
		chrome_other(chrome, rec);
		break;
	case KIND_SUBMIT: /* these five reach the hooks of the call tree */
	case KIND_DROP:
	case KIND_USDT:
	case KIND_ENTER:
	case KIND_CALL:
	case KINDS_NOT_SHOWN:
		break;
	}
	if (calltree_put(&chrome->tree, rec))
		view->error = chrome->tree.error;
}

static void chrome_end(struct view *view, struct stream *stream)
{
	struct chrome *chrome = (struct chrome *)view;
	struct json json = { .out = view->out, .comma = true };

	calltree_end(&chrome->tree, stream->totals.end_ns);
	view->error = sorter_drain(&chrome->early_notes, chrome_early_note, chrome);
	out_string(view->out, "\n]");
	json_open(&json, "otherData", '{');
	header_json(&json, &stream->context);
	summary_json(&json, &stream->totals);
	out_string(view->out, "}}\n");
}

static int chrome_init(struct exporter *exporter)
{
	struct chrome *chrome = (struct chrome *)exporter;

	exporter->view.put = chrome_put;
	exporter->view.end = chrome_end;
	chrome->context = &exporter->source->stream.context;
	chrome->tree.hooks = (struct span_hooks){ chrome, NULL, chrome_close, chrome_hit };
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

	calltree_deinit(&chrome->tree);
	sorter_deinit(&chrome->early_notes);
	table_clear(chrome->disks, disk_destroy);
}

const struct export_format export_chrome = {
	.name = "chrome",
	.size = sizeof(struct chrome),
	.init = chrome_init,
	.deinit = chrome_deinit,
};
