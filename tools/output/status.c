// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>

#include "base/array.h"
#include "capture/devices.h"
#include "output/ended.h"
#include "output/rows.h"
#include "output/status.h"
#include "output/summary.h"
#include "sys/tasks.h"

/* Text shows only the oldest of the I/Os in flight. */
#define WAITING_LINES 10
#define HOOKS_WIDTH   100

struct status {
	struct out *out;
	enum format format;
	struct disks disks;
	struct stream *stream; /* only for its names of disks */
	struct trace_info *traces;
	size_t count;
	struct iotrace_rec_io_origin *waiting;
	size_t nr_waiting;
};

static const char *state_name(const struct trace_info *info)
{
	if (info->stop_ns)
		return "draining";
	return info->state == IOTRACE_STATE_NEW ? "starting" : "running";
}

/* A disk that has been removed is shown by its number. */
static int name_disks(const struct status *status, const struct trace_info *info,
		      struct strings *names)
{
	int err = info->flags & IOTRACE_F_ALL_DISKS ? strings_add(names, "all") : 0;
	bool is_text = status->format == FORMAT_TEXT;
	char name[PARTITION_NAME_SIZE];

	for (size_t i = 0; i < info->nr_disks && !err; i++) {
		u32 dev = info->disks[i];
		const struct disk *disk = disks_find(&status->disks, dev);

		if (disk)
			err = strings_add(names, "%s",
					  partition_name(name, disk->name, info->disks[i] >> 32) ?:
						  is_text ? disk_label(disk) :
							    disk->name);
		else
			err = strings_add(names, "%u:%u", IOTRACE_DEV_MAJOR(dev),
					  IOTRACE_DEV_MINOR(dev));
	}
	return err;
}

static void trace_json(struct out *out, const struct trace_info *info, const struct strings *disks)
{
	struct json json = json_begin_line(out, "trace");

	json_u64(&json, "id", info->id);
	json_string(&json, "state", state_name(info));
	json_u64(&json, "pid", info->owner);
	json_bool(&json, "detached", info->flags & IOTRACE_F_DETACHED);
	json_string(&json, "output", *info->label ? info->label : NULL);
	if (info->start_ns)
		json_u64(&json, "start_ns", info->start_ns);
	json_strings(&json, "disks", disks);
	json_string(&json, "engine", engine_name(info->engine));
	json_open(&json, "hooks", '[');
	for (size_t i = 0; i < info->nr_hooks; i++)
		json_string(&json, NULL, info->hooks[i].name);
	json_close(&json, ']');
	json_u64(&json, "sites", info->sites);
	if (*info->sources)
		lines_json(&json, "probes", info->sources);
	json_u64(&json, "skipped", info->skipped);
	json_u64(&json, "events", info->delivered);
	json_u64(&json, "filtered", info->filtered);
	json_u64(&json, "lost", info->lost);
	lacks_json(&json, &info->lacks);
	if (info->blocker)
		json_u64(&json, "blocker", info->blocker);
	json_u64(&json, "in_flight", info->in_flight);
	json_u64(&json, "buffer_size", info->buffer_size);
	json_u64(&json, "table_size", info->table_size);
	json_u64(&json, "memory", info->memory);
	json_end_line(&json);
}

/* How it is doing. Its I/O in flight follows, and then setup_text(). */
static void health_text(struct out *out, const struct trace_info *info)
{
	u64 until_ns = info->stop_ns ?: clock_ns(CLOCK_MONOTONIC);

	out_printf(out, "trace %llu: %s, %llu s, PID %llu%s\n", info->id, state_name(info),
		   info->start_ns ? (until_ns - info->start_ns) / NSEC_PER_SEC : 0, info->owner,
		   info->flags & IOTRACE_F_DETACHED ? ", detached" : "");
	out_printf(out, "  events  %llu, %llu filtered, %s, %llu in flight\n", info->delivered,
		   info->filtered, summary_lost(info->lost, &info->lacks), info->in_flight);
	for (size_t i = 0; i < info->nr_hooks; i++) {
		if (!info->hooks[i].skipped)
			continue;
		out_string(out, "  missed  ");
		out_text(out, info->hooks[i].name, 0);
		out_printf(out, ", skipped %llu times\n", info->hooks[i].skipped);
	}
	if (info->blocker) {
		out_string(out, "  blocked removing its breakpoints waits for ");
		out_text(out, task_describe(info->blocker).text, 0);
		out_string(out, "\n");
	}
}

static void setup_text(struct out *out, const struct trace_info *info, const struct strings *disks)
{
	out_string(out, "  disks   ");
	out_text(out, strings_summary(disks), 0);
	if (info->sites) {
		out_printf(out, "\n  probes  %llu sites: ", info->sites);
		for (const char *at = info->sources; *at; at += *at == '\n') {
			size_t len = strcspn(at, "\n");

			out_end(out, escape_text(out_begin(out, CELL_SIZE), at, len));
			at += len;
			out_string(out, *at ? " " : "");
		}
	}
	if (*info->label) {
		out_string(out, "\n  output  ");
		out_text(out, info->label, 0);
	}
	out_printf(out, "\n  memory  %s, with %s for each CPU's buffer\n  engine  %s\n\n",
		   size_text(info->memory).text, size_text(info->buffer_size).text,
		   engine_name(info->engine));
}

static int add_waiting(void *data, const struct iotrace_rec_io_origin *io)
{
	struct status *status = data;

	if (io->detail.flags & IOTRACE_DETAIL_UNSEEN)
		return 0;
	return array_add(&status->waiting, &status->nr_waiting, io, sizeof(*io));
}

static int compare_starts(const void *a, const void *b)
{
	u64 first = io_submit_ns(a), second = io_submit_ns(b);

	return compare_u64(&first, &second);
}

static void print_waiting(struct status *status, const struct trace_info *info)
{
	struct context *context = &status->stream->context;
	struct out *out = status->out;
	struct event_text words;
	struct json json;

	array_sort(status->waiting, status->nr_waiting, sizeof(*status->waiting), compare_starts);
	for (size_t i = 0; i < status->nr_waiting; i++) {
		if (status->format == FORMAT_JSON) {
			json = json_begin_line(out, "in_flight");
			json_u64(&json, "id", info->id);
			io_json(&json, NULL, context, &status->waiting[i].io.rec);
			json_end_line(&json);
		} else if (i < WAITING_LINES) {
			words.len = 0;
			out_string(out, i ? "          " : "  waiting ");
			out_text(out, event_text_stuck(&words, context, &status->waiting[i].io.rec),
				 0);
			out_string(out, "\n");
		}
	}
	if (status->format == FORMAT_TEXT && status->nr_waiting > WAITING_LINES)
		out_printf(out, "          and %zu younger\n", status->nr_waiting - WAITING_LINES);
}

static int list_waiting(struct status *status, struct module *module, const struct trace_info *info)
{
	int err;

	if (info->state != IOTRACE_STATE_RUNNING || !(module->features & IOTRACE_FEATURE_STACKED))
		return 0;
	status->nr_waiting = 0;
	err = module_each_waiting(module, info->id, 0, add_waiting, status);
	print_waiting(status, info);
	/* It may have ended since it was listed. */
	return module->link.error == ENOENT ? 0 : err;
}

static int print_trace(struct status *status, struct module *module, const struct trace_info *info)
{
	struct strings disks = { 0 };
	int err = name_disks(status, info, &disks);

	if (!err && status->format == FORMAT_JSON)
		trace_json(status->out, info, &disks);
	else if (!err)
		health_text(status->out, info);
	err = err ?: list_waiting(status, module, info);
	if (!err && status->format == FORMAT_TEXT)
		setup_text(status->out, info, &disks);
	strings_deinit(&disks);
	return err;
}

/* The kernel's own count, which takes in what is older than any trace. */
static void print_loads(const struct status *status)
{
	struct disk_load load;
	struct json json;

	for (size_t i = 0; i < status->disks.count; i++) {
		const struct disk *disk = &status->disks.items[i];

		if (!disk_read_load(disk->name, &load) || !load.in_flight)
			continue;
		if (status->format == FORMAT_JSON) {
			json = json_begin_line(status->out, "disk");
			json_string(&json, "disk", disk->name);
			json_string(&json, "disk_alias", *disk->alias ? disk->alias : NULL);
			json_u64(&json, "in_flight", load.in_flight);
			json_end_line(&json);
		} else {
			out_text(status->out, disk_label(disk), 0);
			out_printf(status->out, " has %llu in flight, by the kernel's count\n",
				   load.in_flight);
		}
	}
}

static int add_trace(void *data, const struct trace_info *info)
{
	struct status *status = data;

	return array_add(&status->traces, &status->count, info, sizeof(*info));
}

static void print_module(const struct status *status, const struct module *module)
{
	struct json json;

	if (status->format == FORMAT_TEXT) {
		out_string(status->out, "module ");
		out_text(status->out, module->version, 0);
		out_printf(status->out, ": %s of %s in use, at most %llu traces\n",
			   size_text(module->memory).text, size_text(module->max_memory).text,
			   module->max_traces);
		return;
	}
	json = json_begin_line(status->out, "module");
	json_string(&json, "version", module->version);
	json_u64(&json, "memory", module->memory);
	json_u64(&json, "max_memory", module->max_memory);
	json_u64(&json, "max_traces", module->max_traces);
	json_end_line(&json);
}

static bool has_same_hooks(const struct trace_info *a, const struct trace_info *b)
{
	for (size_t i = 0; i < a->nr_hooks && i < b->nr_hooks; i++)
		if (strcmp(a->hooks[i].name, b->hooks[i].name) != 0)
			return false;
	return a->nr_hooks == b->nr_hooks;
}

static void print_hook_names(struct out *out, const struct trace_info *info)
{
	size_t column = HOOKS_WIDTH;

	for (size_t i = 0; i < info->nr_hooks; i++) {
		size_t len = strlen(info->hooks[i].name) + 1;

		if (column + len > HOOKS_WIDTH) {
			out_string(out, "\n ");
			column = 1;
		}
		out_string(out, " ");
		out_text(out, info->hooks[i].name, 0);
		column += len;
	}
	out_string(out, "\n");
}

/* Traces that have the same hooks share a list. */
static void print_hooks(const struct status *status)
{
	const struct trace_info *end = status->traces + status->count, *other;

	for (const struct trace_info *info = status->traces; info < end; info++) {
		for (other = status->traces; !has_same_hooks(other, info); other++)
			;
		if (other < info || !info->nr_hooks)
			continue;
		out_printf(status->out, "hooks of trace %llu", info->id);
		for (other++; other < end; other++)
			if (has_same_hooks(other, info))
				out_printf(status->out, ", %llu", other->id);
		out_string(status->out, ":");
		print_hook_names(status->out, info);
	}
}

int status_print(struct module *module, struct out *out, enum format format)
{
	static struct stream stream;
	struct status status = { .out = out, .format = format, .stream = &stream };
	int err = disks_init(&status.disks);

	err = err ?: module_each_trace(module, add_trace, &status);
	for (size_t i = 0; status.count && i < status.disks.count && !err; i++)
		err = devices_put(&stream, status.traces, &status.disks.items[i], 0);
	if (!err && format == FORMAT_JSON)
		print_module(&status, module);
	if (!err)
		print_loads(&status);
	for (size_t i = 0; i < status.count && !err; i++)
		err = print_trace(&status, module, &status.traces[i]);
	if (!err && !status.count && format == FORMAT_TEXT)
		out_string(out, "no traces, and nothing is hooked\n");
	if (!err)
		ended_print(module, status.traces, status.count, out, format);
	if (!err && format == FORMAT_TEXT) {
		print_module(&status, module);
		print_hooks(&status);
	}
	free(status.waiting);
	free(status.traces);
	stream_deinit(&stream);
	disks_deinit(&status.disks);
	return err;
}

void status_print_stopped(const struct trace_info *info, enum format format)
{
	struct json json;

	if (format == FORMAT_TEXT) {
		say("trace %llu stopped: %llu %s%s, %llu filtered, %s, %llu in flight%s%s",
		    info->id, info->delivered, info->flags & IOTRACE_F_PROBES ? "event" : "I/O",
		    info->delivered == 1 ? "" : "s", info->filtered,
		    summary_lost(info->lost, &info->lacks), info->in_flight,
		    *info->label ? "; wrote " : "", info->label);
		return;
	}
	json = json_begin_line(out_stdout(), "summary");
	json_u64(&json, "id", info->id);
	json_string(&json, "output", *info->label ? info->label : NULL);
	json_u64(&json, "events", info->delivered);
	json_u64(&json, "filtered", info->filtered);
	json_u64(&json, "lost", info->lost);
	lacks_json(&json, &info->lacks);
	json_u64(&json, "in_flight", info->in_flight);
	json_end_line(&json);
}
