// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "cmd/flags.h"
#include "event/file_op.h"
#include "event/trigger.h"
#include "output/export/export.h"

/* Of each kind, such as --func. */
#define PATTERNS_MAX 1024

static int set_true(void *to, const char *value)
{
	*(bool *)to = true;
	return 0;
}

static int set_least_time(void *to, const char *value)
{
	/* Zero is the same in every unit. */
	if (parse_time(value, !strcmp(value, "0"), to))
		return 0;
	return fail_usage("give a time with its unit, such as 500us, 10ms or 1s");
}

static int set_time(void *to, const char *value)
{
	if (parse_time(value, false, to) && *(u64 *)to)
		return 0;
	return fail_usage("give a time above zero with its unit, such as 500ms or 5s");
}

static int set_seconds(void *to, const char *value)
{
	if (parse_time(value, true, to) && *(u64 *)to)
		return 0;
	return fail_usage(
		"give whole seconds, or a time with its unit, such as 500ms, 1.5s or 10m");
}

static int set_size(void *to, const char *value)
{
	return parse_size(value, to) ? 0 : fail_usage("give a size such as 4096, 64K or 1M");
}

static int set_count(void *to, const char *value)
{
	return parse_u64(value, to) && *(u64 *)to ? 0 : fail_usage("give a number, from 1 up");
}

static int set_text(void *to, const char *value)
{
	const char **text = to;

	if (!*value)
		return fail_usage("it is empty; give a value, or leave off the flag");
	if (*text)
		return fail_usage("it was already given, as '%s'; give it once", *text);
	*text = value;
	return 0;
}

static int add_text(void *to, const char *value)
{
	return add_unique(to, value, PATTERNS_MAX);
}

static int set_around(void *to, const char *value)
{
	struct filter_spec *filter = to;

	return set_text(&filter->around, value) ?:
						  strings_add(&filter->typed, "--around %s", value);
}

static int add_notes(void *to, const char *value)
{
	struct reading_spec *input = to;
	int err = add_unique(&input->notes, value, NOTES_FILES_MAX);

	for (size_t i = 0; i < input->notes.count; i++)
		if (!strcmp(input->notes.items[i], value))
			input->latest_style = 1 + i;
	return err;
}

static int set_time_format(void *to, const char *value)
{
	struct reading_spec *input = to;

	return log_format_check(value) ?:
		       set_text(&input->styles[input->latest_style].time_format, value);
}

static int set_clock_offset(void *to, const char *value)
{
	struct reading_spec *input = to;
	struct notes_style *style = &input->styles[input->latest_style];
	u64 ns;

	if (style->has_offset)
		return fail_usage("it was already given; give it once, after its --notes");
	if (!parse_time(value + (*value == '+' || *value == '-'), !strcmp(value, "0"), &ns))
		return fail_usage(
			"give a time with its sign and unit, such as +2h, -330m or +1.5s");
	style->has_offset = true;
	style->offset_ns = *value == '-' ? -(s64)ns : (s64)ns;
	return 0;
}

static int add_formats(void *to, const char *value)
{
	return probe_formats_check(value) ?: add_text(to, value);
}

static int add_span(void *to, const char *value)
{
	return span_spec_check(value) ?: add_text(to, value);
}

static int set_max_size(void *to, const char *value)
{
	if (parse_size(value, to) && *(u64 *)to >= 1U << 20)
		return 0;
	return fail_usage("give a size of 1M or more, such as 1G");
}

static int set_stack_size(void *to, const char *value)
{
	if (parse_size(value, to) && *(u64 *)to >= 512 && *(u64 *)to <= IOTRACE_MAX_STACK_DEPTH)
		return 0;
	return fail_usage("give a size from 512 to 1M");
}

static int set_buffer_size(void *to, const char *value)
{
	if (parse_size(value, to) && *(u64 *)to >= IOTRACE_MIN_BUFFER_SIZE &&
	    *(u64 *)to <= IOTRACE_MAX_BUFFER_SIZE)
		return 0;
	return fail_usage("give a size from 4K to 1G, such as 16M");
}

static int set_table_size(void *to, const char *value)
{
	if (parse_size(value, to) && *(u64 *)to && *(u64 *)to <= IOTRACE_MAX_TABLE_SIZE)
		return 0;
	return fail_usage("give a number of requests from 1 to 4M, such as 64K");
}

static const char *hook_choice(size_t index)
{
	return index <= IOTRACE_ENGINE_KPROBE ? engine_name(index) : NULL;
}

static const char *format_choice(size_t index)
{
	return CHOICE(index, [FORMAT_TEXT] = "text", [FORMAT_JSON] = "json", [FORMAT_CSV] = "csv");
}

static const char *text_or_json_choice(size_t index)
{
	return index <= FORMAT_JSON ? format_choice(index) : NULL;
}

static const char *color_choice(size_t index)
{
	return CHOICE(
		index, [COLOR_AUTO] = "auto", [COLOR_ALWAYS] = "always", [COLOR_NEVER] = "never");
}

static const char *op_choice(size_t index)
{
	if (index <= IOTRACE_OP_PASSTHROUGH)
		return op_name(index);
	index -= IOTRACE_OP_PASSTHROUGH + 1;
	if (index >= __IOTRACE_FILE_OP_COUNT)
		return NULL;
	return file_op_moves_data(index) ? "" : file_op_name(index);
}

static const char *field_choice(size_t index)
{
	return index < FIELD_COUNT ? fields[index].name : NULL;
}

static const char *by_choice(size_t index)
{
	if (index >= BY_COUNT)
		return index == BY_COUNT ? "ret" : NULL;
	return index == BY_VALUE ? "arg1" : by_kinds[index].name;
}

static const char *live_by_choice(size_t index)
{
	return index <= BY_COUNT &&
			       !(MONITOR_TABLES & BY_BIT(index < BY_COUNT ? index : BY_VALUE)) ?
		       "" :
		       by_choice(index);
}

/* Sets the enum at @to to the index of @value. */
static int set_choice(choice_fn choice, void *to, const char *value)
{
	char names[128] = "";

	for (unsigned int i = 0, len = 0; choice(i); i++) {
		const char *before = choice(i + 1) ? ", " : " or ";

		if (!strcasecmp(value, choice(i))) {
			*(unsigned int *)to = i;
			return 0;
		}
		len += snprintf(names + len, sizeof(names) - len, "%s%s", i ? before : "",
				choice(i));
	}
	return fail_usage("choose %s", names);
}

static int set_hook(void *to, const char *value)
{
	return set_choice(hook_choice, to, value);
}

static int set_pane(void *to, const char *value)
{
	return set_choice(viewer_pane_name, to, value);
}

static int set_color(void *to, const char *value)
{
	return set_choice(color_choice, to, value);
}

static int set_text_or_json(void *to, const char *value)
{
	struct output_spec *output = to;

	output->prints = true;
	return set_choice(text_or_json_choice, &output->format, value);
}

static const char *per_choice(size_t index)
{
	return CHOICE(index, "auto", "second", "run");
}

static int set_per(void *to, const char *value)
{
	return set_choice(per_choice, to, value);
}

static const char *trigger_choice(size_t index)
{
	return index < TRIGGER_SNAPSHOT ? trigger_name(index) : NULL;
}

static int set_triggers(void *to, const char *value)
{
	char *list = strdupa(value), *word;
	unsigned int kind;

	while ((word = strsep(&list, ","))) {
		int err = set_choice(trigger_choice, &kind, word);

		if (err)
			return err;
		*(u32 *)to |= 1U << kind;
	}
	return 0;
}

static int set_percent(void *to, const char *value)
{
	size_t len = strspn(value, "0123456789");

	*(u64 *)to = len && len <= 3 ? strtoul(value, NULL, 10) : 0;
	if ((!value[len] || !strcmp(value + len, "%")) && *(u64 *)to && *(u64 *)to <= 100)
		return 0;
	return fail_usage("give a whole number from 1 to 100");
}

/* These three ask for printing, even beside a recording. */
static int set_format(void *to, const char *value)
{
	struct output_spec *output = to;

	output->prints = true;
	return set_choice(format_choice, &output->format, value);
}

static int set_fields(void *to, const char *value)
{
	struct output_spec *output = to;

	output->prints = true;
	return strings_add(&output->field_lists, "%s", value);
}

static int set_output(void *to, const char *value)
{
	struct output_spec *output = to;

	output->prints = true;
	return set_text(&output->printed, value);
}

static int set_write(void *to, const char *value)
{
	if (*value && !value[strspn(value, "0123456789")])
		return fail_usage(
			"this names a file; for seconds, as in blktrace, use --duration %s", value);
	return set_text(to, value);
}

static int set_process(void *to, const char *value)
{
	u32 *process = to;
	u64 pid;

	if (*process)
		return fail_usage("it was already given, as %u; give it once", *process);
	if (!parse_u64(value, &pid) || !pid || pid >= PID_LIMIT)
		return fail_usage("give a number from ps");
	*process = pid;
	return 0;
}

#define GROUP_PROBES (GROUP_START | GROUP_PERIODIC | GROUP_WATCH | GROUP_VIEW)

#define AT(member) .at = offsetof(struct options, member)

/* clang-format off */
const struct flag flags[] = {
	{ "disk", 'd', GROUP_FILTER, "DISK", set_disk,
	  "sda, sda2, 8:0, vg-data, a path on it, or all", AT(filter) },
	{ "usdt", 0, GROUP_PROBES, "GLOB[@FILE]", add_text,
	  "USDT probes, as PROVIDER:NAME", AT(trace.probes.usdt) },
	{ "func", 0, GROUP_PROBES, "GLOB[@FILE]", add_text,
	  "the entries and exits of functions", AT(trace.probes.funcs) },
	{ "no-func", 0, GROUP_PROBES, "GLOB", add_text,
	  "leave out these functions", AT(trace.probes.no_funcs) },
	{ "span", 0, GROUP_PROBES, "BEGIN,END", add_span,
	  "time from one probe to another; ,arg1 matches them by that", AT(trace.probes.spans) },
	{ "lua-func", 0, GROUP_PROBES, "FUNCTION", add_text,
	  "the calls of a Lua function: NAME, FILE:LINE or '*'", AT(trace.lua_funcs) },
	{ "lua-locals", 0, GROUP_PROBES, NULL, set_true,
	  "show its locals, and what its tables hold", AT(trace.lua_locals) },

	{ "args", 0, GROUP_PROBES, "GLOB=LIST", add_formats,
	  "show arguments as int, uint, hex, char, str, str:argN, fd or skip", AT(trace.probes.args) },
	{ "retval", 0, GROUP_PROBES, "GLOB=FORMAT", add_formats,
	  "show what a function returns", AT(trace.probes.retvals) },
	{ "auto-args", 0, GROUP_PROBES, NULL, set_true,
	  "show the arguments and results of functions by their debug data", AT(trace.probes.auto_args) },
	{ "files", 0, GROUP_LIVE, NULL, set_true,
	  "add columns for each I/O's file", AT(trace.files) },
	{ "file-ops", 0, GROUP_PROBES, NULL, set_true,
	  "also trace each open, stat, read, write, sync, ...", AT(trace.file_ops) },
	{ "waits", 0, GROUP_START | GROUP_PERIODIC, NULL, set_true,
	  "also trace why threads wait for storage", AT(trace.waits) },
	{ "stack", 0, GROUP_PROBES | GROUP_WHY, NULL, set_true,
	  "add the user stack of each event", AT(trace.stack) },
	{ "kernel-stack", 0, GROUP_PROBES | GROUP_WHY, NULL, set_true,
	  "likewise, with the kernel's frames of I/Os and waits", AT(trace.kernel_stack) },
	{ "lua-stack", 0, GROUP_PROBES | GROUP_WHY, NULL, set_true,
	  "add the Lua stack of each", AT(trace.lua_stack) },
	{ "python-stack", 0, GROUP_PROBES | GROUP_WHY, NULL, set_true,
	  "add the Python stack of each", AT(trace.python_stack) },
	{ "stack-size", 0, GROUP_PROBES | GROUP_WHY, "SIZE", set_stack_size,
	  "the most of a stack to copy; by default 256K", AT(trace.stack_size) },
	{ "stuck-after", 0, GROUP_LIVE, "TIME", set_time,
	  "report an I/O or wait this old; 5s, or in why 2s", AT(trace.stuck_ns) },

	{ "pid", 'p', GROUP_FILTER, "PID", set_pid,
	  "only this process and its descendants", AT(filter) },
	{ "no-children", 0, GROUP_FILTER, NULL, set_true,
	  "leave out the descendants", AT(filter.no_children) },
	{ "all", 'a', GROUP_FILTER, NULL, set_true,
	  "everyone's I/O, despite --pid or COMMAND", AT(filter.all_owners) },
	{ "tid", 0, GROUP_FILTER, "TID", set_tid, "only this thread", AT(filter) },
	{ "comm", 0, GROUP_FILTER, "GLOB", set_comm, "only threads with such a name", AT(filter) },
	{ "cgroup", 0, GROUP_FILTER, "PATH", set_cgroup,
	  "only such cgroups, by a glob, and those below", AT(filter) },
	{ "container", 0, GROUP_FILTER, "NAME", set_container,
	  "only such containers or pods, by a glob or an ID", AT(filter) },
	{ "op", 0, GROUP_FILTER | GROUP_NOT_WHY, "LIST", set_op,
	  "only read, write, flush, discard, open, sync, ...", AT(filter), op_choice },
	{ "min-lat", 0, GROUP_FILTER | GROUP_NOT_WHY, "TIME", set_least_time,
	  "only I/O this slow, with the time held: 10ms", AT(filter.min_latency) },
	{ "min-size", 0, GROUP_FILTER | GROUP_NOT_WHY, "SIZE", set_size,
	  "only I/O at least this large: 64K", AT(filter.min_bytes) },
	{ "errors", 0, GROUP_FILTER | GROUP_NOT_WHY, NULL, set_true,
	  "only I/O and file operations that failed", AT(filter.errors) },
	{ "path", 0, GROUP_FILTER, "GLOB", set_path,
	  "only events of such files, or folders", AT(filter) },
	{ "frame", 0, GROUP_FILTER, "GLOB", add_text,
	  "only events with such a function in their stack", AT(filter.frames) },
	{ "depth", 0, GROUP_FILTER | GROUP_NOT_WHY, "N", set_depth,
	  "only this many levels of calls", AT(filter) },
	{ "min-call", 0, GROUP_FILTER | GROUP_NOT_WHY, "TIME", set_least_time,
	  "only calls, spans and file operations this long: 1ms", AT(filter.min_call) },
	{ "where", 0, GROUP_FILTER | GROUP_NOT_WHY, "TEST", set_where,
	  "only hits, calls and spans with 'arg2>4K' or 'open:ret<0'", AT(filter) },
	{ "min-wait", 0, GROUP_FILTER, "TIME", set_least_time,
	  "only waits at least this long: 5ms", AT(filter.min_wait) },
	{ "from", 0, GROUP_FILTER, "TIME", set_text,
	  "nothing before this: +1.5s, -10s, 31178.25 or a date", AT(filter.from) },
	{ "to", 0, GROUP_FILTER, "TIME", set_text, "nothing after this", AT(filter.to) },
	{ "around", 0, GROUP_NOTES | GROUP_WHY, "TIME[,REACH]", set_around,
	  "only 5s, or REACH, around a time or 'trigger'", AT(filter) },
	{ "notes", 0, GROUP_NOTES, "FILE", add_notes,
	  "merge these notes, or this log, in by time", AT(input) },
	{ "time-format", 0, GROUP_NOTES, "FORMAT", set_time_format,
	  "of that log, if it is not known: '%d.%m.%Y %T'", AT(input) },
	{ "clock-offset", 0, GROUP_NOTES, "TIME", set_clock_offset,
	  "add this to each of its times: +2h, -350ms", AT(input) },

	{ "pid", 'p', GROUP_PROCESS, "PID", set_process, "the process to look into", AT(process) },
	{ "core", 0, GROUP_CORE, "FILE", set_text, "a core file, in place of a process", AT(core) },

	{ "by", 0, GROUP_REPORT, "KEY[,KEY]", set_text,
	  "what to group by", AT(table.by), by_choice },
	{ "by", 0, GROUP_PERIODIC, "KEY[,KEY]", set_text,
	  "what to group by", AT(table.by), live_by_choice },
	{ "sort", 0, GROUP_BY | GROUP_VIEW, "COLUMN", set_text, "what to sort by", AT(table.sort) },
	{ "limit", 0, GROUP_BY | GROUP_DIFF, "N", set_count,
	  "the most rows in a table", AT(table.limit) },
	{ "interval", 0, GROUP_PERIODIC, "TIME", set_seconds,
	  "print this often: 5, 500ms", AT(table.interval_ns) },
	{ "count", 0, GROUP_PERIODIC, "N", set_count,
	  "end after this many intervals", AT(table.count) },
	{ "prometheus", 0, GROUP_HIST, "FILE", set_text,
	  "keep FILE for node_exporter's textfile collector", AT(output.prometheus) },
	{ "html", 0, GROUP_REPORT | GROUP_DIFF, "FILE", set_text,
	  "write a page with pictures", AT(output.html) },
	{ "fail-if", 0, GROUP_DIFF, "TEST", add_text,
	  "exit with 4 if it grew so: 'wait>20%', 'p99>5ms', slower", AT(fail_if) },
	{ "per", 0, GROUP_DIFF, "UNIT", set_per,
	  "compare amounts per second or per run", AT(per), per_choice },

	{ "open", 0, GROUP_VIEW, "VIEW", set_pane,
	  "begin with waits, io, flow, processes, files, ...", AT(viewer.pane), viewer_pane_name },
	{ "at", 0, GROUP_VIEW, "TIME", set_text, "begin with the cursor there", AT(viewer.at) },

	{ "on", 0, GROUP_WATCH, "LIST", set_triggers,
	  "only these triggers: io, wait, call, error, pressure", AT(watch.kinds), trigger_choice },
	{ "slow", 0, GROUP_WATCH, "TIME", set_time,
	  "an I/O, wait, call or span this slow triggers; 1s", AT(watch.slow_ns) },
	{ "pressure", 0, GROUP_WATCH, "PERCENT", set_percent,
	  "as does this much full I/O pressure in 5 s; 60", AT(watch.pressure) },
	{ "before", 0, GROUP_WATCH, "TIME", set_seconds,
	  "keep this much from before an incident; 30s", AT(watch.before_ns) },
	{ "after", 0, GROUP_WATCH, "TIME", set_seconds,
	  "it is over after this long with no trigger; 10s", AT(watch.after_ns) },
	{ "history", 0, GROUP_WATCH | GROUP_VIEW, "SIZE", set_max_size,
	  "the memory for the recent past; 64M", AT(watch.history_size) },
	{ "max-size", 0, GROUP_WATCH, "SIZE", set_max_size,
	  "of DIR, from which the least severe go first; 1G", AT(watch.folder_size) },
	{ "exec", 0, GROUP_WATCH, "PROGRAM", set_text,
	  "run this with the path of each incident", AT(watch.program) },
	{ "prometheus", 0, GROUP_WATCH, "FILE", set_text,
	  "count incidents in FILE, for node_exporter", AT(watch.prometheus) },

	{ "format", 0, GROUP_ROWS, "FORMAT", set_format,
	  "text, json or csv", AT(output), format_choice },
	{ "format", 0, GROUP_FORMAT, "FORMAT", set_text_or_json,
	  "text or json", AT(output), text_or_json_choice },
	{ "format", 0, GROUP_EXPORT, "FORMAT", set_text,
	  "blktrace, uftrace, chrome or folded", AT(export_format), export_format_name },
	{ "by", 0, GROUP_EXPORT, "WEIGHT", set_text,
	  "weigh folded stacks by latency, bytes, count, time or wait",
	  AT(table.by), folded_weight_name },
	{ "fields", 'f', GROUP_FIELDS, "LIST", set_fields,
	  "the columns; +wall,cgroup adds some", AT(output), field_choice },
	{ "color", 0, GROUP_ROWS | GROUP_VIEW | GROUP_DIFF, "WHEN", set_color,
	  "auto, always or never", AT(output.color), color_choice },
	{ "output", 'o', GROUP_ROWS | GROUP_EXPORT | GROUP_DIFF, "FILE", set_output,
	  "write to FILE", AT(output) },

	{ "write", 'w', GROUP_WRITE, "FILE", set_write,
	  "record to FILE in place of printing", AT(output.recording) },
	{ "write", 'w', GROUP_WHY | GROUP_VIEW, "FILE", set_write,
	  "also record to FILE", AT(output.recording) },
	{ "compress", 0, GROUP_WRITE | GROUP_WHY | GROUP_VIEW, NULL, set_true,
	  "with zstd; needs -w", AT(output.shape.compress) },
	{ "redact", 0, GROUP_WRITE | GROUP_WHY, NULL, set_true,
	  "without paths, strings and host names; needs -w", AT(output.shape.redact) },
	{ "max-size", 0, GROUP_START, "SIZE", set_max_size,
	  "keep only the newest data; needs -w", AT(output.shape.max_size) },
	{ "stop-on-slow", 0, GROUP_START, "TIME", set_time,
	  "stop just after an I/O, call, span or wait this slow", AT(trace.slow_ns) },
	{ "duration", 0, GROUP_LIVE, "TIME", set_seconds,
	  "stop after this long: 10, 500ms, 5m", AT(trace.duration_ns) },
	{ "detach", 0, GROUP_START, NULL, set_true,
	  "go on in the background; needs -w or -o", AT(output.detach) },
	{ "hook", 0, GROUP_LIVE, "KIND", set_hook,
	  "auto, tracepoint or kprobe", AT(trace.engine), hook_choice },
	{ "buffer-size", 0, GROUP_LIVE, "SIZE", set_buffer_size,
	  "for each CPU; by default 4M", AT(trace.buffer_size) },
	{ "table-size", 0, GROUP_LIVE, "N", set_table_size,
	  "requests that can be in flight", AT(trace.table_size) },
	{ "check", 0, GROUP_INFO, NULL, set_true,
	  "read all of it, even if it has an index", AT(check) },
	{ "all", 'a', GROUP_STOP, NULL, set_true, "end every trace", AT(all_traces) },
	{ "strict", 0, GROUP_STRICT, NULL, set_true,
	  "exit with 3 if an event was lost", AT(strict) },
	{ "help", 'h', GROUP_EVERY, NULL, set_true, "show this", AT(help) },
	{ NULL },
};

/* clang-format on */

_Static_assert(ARRAY_SIZE(flags) <= FLAGS_MAX, "options.c has no room");
