// SPDX-License-Identifier: GPL-2.0
/* Trace-event JSON: the calls, the I/O and the notes. */
#include <stdio.h>
#include <xxhash.h>

#include "event/file_op.h"
#include "output/export/chrome.h"
#include "output/rows.h"
#include "output/summary.h"

/*
 * Readers hold microseconds in a double, which loses nanoseconds after some 50 days. So if the
 * part that is kept begins later than this, the origin moves up too.
 */
#define LEAD_MAX_NS (24 * 3600 * NSEC_PER_SEC)

struct submitter {
	u64 key;
	UT_hash_handle hh;
};

/* An I/O may be written before its call or after it, so each works the ID out. */
static u64 slice_arrow_id(u32 tid, const struct call_node *slice)
{
	u64 parts[] = { tid, slice->start_ns, slice->depth, slice->name };

	return XXH3_64bits(parts, sizeof(parts));
}

static void hit_json(struct json *json, struct context *context, const struct record_hit *hit)
{
	static const char *const keys[] = {
		[ROLE_ARGUMENT] = "args",
		[ROLE_RESULT] = "retval",
		[ROLE_CALLER] = "caller",
		[ROLE_RETURN_AT] = "return_at",
	};

	if (hit->rec.type == RECORD_FILE_OP) {
		file_op_json(json, NULL, context, &hit->rec);
		return;
	}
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
	fields_json(json, context, &hit->rec, FIELD_STACK, FIELD_LUA_STACK, FIELD_PYTHON_STACK);
}

static void chrome_close(void *data, struct thread_node *thread, u64 end_ns,
			 const struct record_hit *call)
{
	struct chrome *chrome = data;
	const struct call_node *slice = thread->top;
	u64 id = slice_arrow_id(thread->key, slice);
	struct submitter *submitter = table_find(chrome->submitters, id);
	struct json json = chrome_slice(chrome,
					slice->file_op ? "file" :
					slice->is_span ? "span" :
							 "call",
					context_name(chrome->exporter.context, slice->name),
					chrome_place(chrome, thread, slice->start_ns), end_ns);

	if (submitter) {
		chrome_bind(&json, id, ARROW_OUT);
		table_remove(chrome->submitters, submitter);
		free(submitter);
	}
	json_open(&json, "args", '{');
	if (!call || call->end != CALL_RETURN)
		json_string(&json, "end", call ? call_end_name(call->end) : "cut");
	if (call)
		hit_json(&json, chrome->exporter.context, call);
	chrome_end_args(&json);
}

/* Ends the event that was begun last of those that may overlap others. */
static void chrome_end_async(struct chrome *chrome, const char *category, const char *name,
			     struct place place)
{
	struct json json = chrome_event(chrome, "e", category, name, place);

	json_u64(&json, "id", chrome->last_id);
	json_close(&json, '}');
}

static void chrome_hit(void *data, struct thread_node *thread, const struct record_hit *hit)
{
	bool is_call = record_ends_call(&hit->rec);
	bool is_async = (hit->flags & HIT_KEYED) && call_is_timed(hit);
	u64 time_ns = is_async ? hit->start_ns : hit->rec.time_ns;
	struct chrome *chrome = data;
	struct event_text name;
	struct json json;

	name.len = 0;
	event_text_hit_name(&name, chrome->exporter.context, hit);
	json = chrome_event(chrome, is_async ? "b" : "i", kind_info(&hit->rec)->label, name.text,
			    chrome_place(chrome, thread, time_ns));
	if (is_async)
		json_u64(&json, "id", ++chrome->last_id);
	else
		json_string(&json, "s", "t");
	json_open(&json, "args", '{');
	if (is_call)
		json_string(&json, "end", call_end_name(hit->end));
	if (is_call && call_is_timed(hit) && !hit_file_op(hit))
		json_u64(&json, "duration_ns", hit->rec.time_ns - hit->start_ns);
	hit_json(&json, chrome->exporter.context, hit);
	chrome_end_args(&json);
	if (is_async)
		chrome_end_async(chrome, kind_info(&hit->rec)->label, name.text,
				 chrome_place(chrome, thread, hit->rec.time_ns));
}

/* Has the call that submitted @io be written as the start of arrows. Returns where it came from. */
static struct origin chrome_mark_submitter(struct chrome *chrome, const struct iotrace_rec_io *io)
{
	struct origin origin = calltree_origin(&chrome->exporter.tree, io);
	struct submitter *submitter;
	u64 id;

	if (!origin.in_slice || !origin.call->is_slice)
		return origin;
	id = slice_arrow_id(origin.tid, origin.call);
	if (table_find(chrome->submitters, id))
		return origin;
	submitter = calloc(1, sizeof(*submitter));
	if (submitter)
		submitter->key = id;
	if (!submitter || !table_add(chrome->submitters, submitter)) {
		free(submitter);
		chrome->exporter.view.error = fail_memory();
	}
	return origin;
}

static void chrome_submit(struct exporter *exporter, const struct iotrace_rec_io *io)
{
	chrome_mark_submitter((struct chrome *)exporter, io);
}

/* A merged request can be older than the call, and no arrow runs backwards. */
static void chrome_bind_io(struct chrome *chrome, struct json *json,
			   const struct iotrace_rec_io *io)
{
	struct origin origin = chrome_mark_submitter(chrome, io);

	if (origin.in_slice && io->start_ns > max_u64(origin.call->start_ns, chrome->origin_ns))
		chrome_bind(json, slice_arrow_id(origin.tid, origin.call), ARROW_IN);
}

static void chrome_put_io(struct chrome *chrome, struct chrome_disk *disk,
			  const struct iotrace_rec_io *io)
{
	bool timed = !(io->flags & IOTRACE_IO_NO_START), has_lane;
	struct place place = { disk->pid, disk->pid, timed ? io->start_ns : io->rec.time_ns };
	size_t lanes = disk->lanes.count;
	char name[NUMBER_SIZE];
	struct json json;
	u32 lane;

	has_lane = lanes_take(&disk->lanes, place.time_ns, io->rec.time_ns,
			      lanes < CHROME_LANES_MAX, &lane);
	place.tid += has_lane ? 1 + lane : 0;
	if (disk->lanes.count > lanes) {
		snprintf(name, sizeof(name), "lane %u", lane + 1);
		chrome_name(chrome, "thread_name", place.pid, place.tid, name);
	}

	if (!timed) {
		json = chrome_event(chrome, "i", "io", op_name(io->op), place);
		json_string(&json, "s", "t");
	} else if (has_lane) {
		json = chrome_slice(chrome, "io", op_name(io->op), place, io->rec.time_ns);
		chrome_bind_io(chrome, &json, io);
	} else {
		json = chrome_event(chrome, "b", "io", op_name(io->op), place);
		json_u64(&json, "id", ++chrome->last_id);
	}
	json_open(&json, "args", '{');
	io_json(&json, NULL, chrome->exporter.context, &io->rec);
	chrome_end_args(&json);

	if (timed && !has_lane) {
		place.time_ns = io->rec.time_ns;
		chrome_end_async(chrome, "io", op_name(io->op), place);
	}
}

/* It is on the thread @tid if that is known, and else across the whole trace. */
static void chrome_instant(struct chrome *chrome, const char *category, u32 tid, u64 time_ns,
			   const char *text)
{
	struct thread_node *thread = tid ? table_find(chrome->exporter.tree.threads, tid) : NULL;
	struct json json = chrome_event(chrome, "i", category, text,
					thread ? chrome_place(chrome, thread, time_ns) :
						 (struct place){ .time_ns = time_ns });

	json_string(&json, "s", thread ? "t" : "g");
	json_open(&json, "args", '{');
	if (tid)
		json_u64(&json, "tid", tid);
	if (time_ns < chrome->origin_ns)
		json_u64(&json, "time_ns", time_ns);
	chrome_end_args(&json);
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
	struct chrome_disk *disk;

	export_name_process(exporter, io);
	if (!(io->flags & IOTRACE_IO_NO_OWNER))
		calltree_thread(&exporter->tree, io->tid, io->pid, io->comm);
	disk = chrome_disk(chrome, io->dev);
	if (disk)
		chrome_put_io(chrome, disk, io);
}

static int chrome_begin(struct exporter *exporter)
{
	struct chrome *chrome = (struct chrome *)exporter;
	u64 begin_ns = exporter->context->begin.rec.time_ns;
	u64 from_ns = stream_start_ns(&exporter->source->stream);

	chrome->origin_ns = from_ns - min_u64(from_ns - begin_ns, LEAD_MAX_NS);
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
	json_u64(&json, "origin_ns", chrome->origin_ns);
	header_json(&json, exporter->context);
	summary_json(&json, &exporter->source->stream.totals);
	out_string(json.out, "}}\n");
	return err;
}

static int chrome_init(struct exporter *exporter)
{
	exporter->tree.hooks = (struct slice_hooks){ exporter, NULL, chrome_close, chrome_hit };
	return export_file_open(&exporter->outfile, exporter->spec->output, exporter->source);
}

static void disk_destroy(struct chrome_disk *disk)
{
	free(disk->lanes.items);
	free(disk);
}

static void chrome_deinit(struct exporter *exporter)
{
	struct chrome *chrome = (struct chrome *)exporter;

	sorter_deinit(&chrome->early_notes);
	table_clear(chrome->submitters, free);
	table_clear(chrome->disks, disk_destroy);
}

const struct export_format export_chrome = {
	.name = "chrome",
	.size = sizeof(struct chrome),
	.follows_calls = true,
	.init = chrome_init,
	.begin = chrome_begin,
	.submit = chrome_submit,
	.io = chrome_io,
	.wait = chrome_wait,
	.remark = chrome_remark,
	.end = chrome_end,
	.deinit = chrome_deinit,
};
