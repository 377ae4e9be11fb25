// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "capture/disks.h"
#include "capture/module.h"
#include "cmd/cmd.h"
#include "util/json.h"

struct status {
	struct out *out;
	enum format format;
	struct disks disks;
	size_t count;
};

static const char *state_name(u64 state)
{
	if (state == IOTRACE_STATE_NEW)
		return "starting";
	return state == IOTRACE_STATE_RUNNING ? "running" : "draining";
}

/* A disk that has been removed is shown by its number. */
static int name_disks(const struct status *status, const struct trace_info *info,
		      struct strings *names)
{
	int err = info->nr_disks ? 0 : strings_add(names, "all");

	for (size_t i = 0; i < info->nr_disks && !err; i++) {
		const struct disk *disk = disks_find(&status->disks, info->disks[i]);

		err = disk ? strings_add(names, "%s", disk->name) :
			     strings_add(names, "%u:%u", IOTRACE_DEV_MAJOR(info->disks[i]),
					 IOTRACE_DEV_MINOR(info->disks[i]));
	}
	return err;
}

static void trace_json(struct out *out, const struct trace_info *info, const struct strings *disks)
{
	struct json json = json_begin_line(out, "trace");

	json_u64(&json, "id", info->id);
	json_string(&json, "state", state_name(info->state));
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
	json_u64(&json, "skipped", info->skipped);
	json_u64(&json, "events", info->delivered);
	json_u64(&json, "filtered", info->filtered);
	json_u64(&json, "lost", info->lost);
	json_u64(&json, "in_flight", info->in_flight);
	json_u64(&json, "buffer_size", info->buffer_size);
	json_u64(&json, "table_size", info->table_size);
	json_u64(&json, "memory", info->memory);
	json_end_line(&json);
}

static void trace_text(struct out *out, const struct trace_info *info, const struct strings *disks)
{
	u64 until_ns = info->stop_ns ?: clock_ns(CLOCK_MONOTONIC);

	out_printf(out, "\ntrace %llu: %s, %llu s, PID %llu%s\n  disks   ", info->id,
		   state_name(info->state),
		   info->start_ns ? (until_ns - info->start_ns) / NSEC_PER_SEC : 0, info->owner,
		   info->flags & IOTRACE_F_DETACHED ? ", detached" : "");
	out_text(out, strings_summary(disks), 0);
	if (*info->label) {
		out_string(out, "\n  output  ");
		out_text(out, info->label, 0);
	}
	out_printf(out, "\n  events  %llu, %llu filtered, %llu lost, %llu in flight\n",
		   info->delivered, info->filtered, info->lost, info->in_flight);
	out_printf(out, "  memory  %s, with %s for each CPU's buffer\n  engine  %s\n",
		   size_text(info->memory).text, size_text(info->buffer_size).text,
		   engine_name(info->engine));
	for (size_t i = 0; i < info->nr_hooks; i++) {
		out_string(out, i ? "          " : "  hooks   ");
		out_text(out, info->hooks[i].name, 0);
		if (info->hooks[i].skipped)
			out_printf(out, ", skipped %llu times", info->hooks[i].skipped);
		out_string(out, "\n");
	}
}

static int print_trace(void *data, const struct trace_info *info)
{
	struct status *status = data;
	struct strings disks = { 0 };
	int err = name_disks(status, info, &disks);

	status->count++;
	if (!err && status->format == FORMAT_JSON)
		trace_json(status->out, info, &disks);
	else if (!err)
		trace_text(status->out, info, &disks);
	strings_deinit(&disks);
	return err;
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

static int status_print(struct module *module, struct out *out, enum format format)
{
	struct status status = { .out = out, .format = format };
	int err = disks_init(&status.disks);

	if (err)
		return err;
	print_module(&status, module);
	err = module_each_trace(module, print_trace, &status);
	if (!err && !status.count && format == FORMAT_TEXT)
		out_string(out, "no traces, and nothing is hooked\n");
	disks_deinit(&status.disks);
	return err;
}

static int run_status(struct options *options)
{
	struct module module;
	int err = module_open(&module);

	err = err ?: status_print(&module, out_stdout(), options->format);
	module_close(&module);
	return err;
}

const struct subcommand cmd_status = {
	.name = "status",
	.arguments = "[FLAG...]",
	.purpose = "Show the running traces, with their hooks and counts",
	.examples = "  iotracectl status\n",
	.groups = GROUP_FORMAT,
	.run = run_status,
};
