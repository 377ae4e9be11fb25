// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "cmd/flags.h"
#include "util/error.h"

static struct filter_spec *filter_of(void *options)
{
	return &((struct options *)options)->filter;
}

static int add_unique(struct strings *list, const char *text, size_t limit)
{
	if (!*text)
		return fail_usage("a name is missing; give one, or leave off the flag or comma");
	if (strings_has(list, text))
		return 0;
	if (list->count == limit)
		return fail_usage("too many; give at most %zu", limit);
	return strings_add(list, "%s", text);
}

static int add_disk(void *options, const char *value)
{
	return add_unique(&filter_of(options)->disks, value, IOTRACE_MAX_DISKS);
}

/* A path may hold a comma. */
static int set_disk(void *options, const char *value)
{
	if (strchr(value, '/') && strncmp(value, "/dev/", 5) != 0)
		return add_disk(options, value);
	return split_commas(value, add_disk, options);
}

static int add_id(u32 *ids, size_t *count, size_t limit, const char *text)
{
	u64 id;

	if (!parse_u64(text, &id) || !id || id >= PID_LIMIT)
		return fail_usage("give a number from ps, or filter by name with --comm");
	if (*count == limit)
		return fail_usage("too many; give at most %zu", limit);
	ids[(*count)++] = id;
	return 0;
}

static int add_pid(void *filter, const char *text)
{
	struct filter_spec *spec = filter;

	/* One is kept for COMMAND. */
	return add_id(spec->pids, &spec->nr_pids, IOTRACE_MAX_PIDS - 1, text);
}

static int add_tid(void *filter, const char *text)
{
	struct filter_spec *spec = filter;

	return add_id(spec->tids, &spec->nr_tids, IOTRACE_MAX_TIDS, text);
}

static int set_pid(void *options, const char *value)
{
	return split_commas(value, add_pid, filter_of(options));
}

static int set_tid(void *options, const char *value)
{
	return split_commas(value, add_tid, filter_of(options));
}

/* Returns the end of the class that opens at @at, or NULL if the kernel would read it otherwise. */
static char *check_class(char *at)
{
	char *end;

	if (*++at == '^')
		*at = '!';
	at += *at == '!';
	end = *at ? strchr(at + 1, ']') : NULL;
	if (!end || strcspn(at, "[\\") < (size_t)(end - at))
		return NULL;
	return end;
}

/* Takes only what the kernel's globs and the C library's agree on, so that a replay matches. */
static int set_comm(void *options, const char *value)
{
	char glob[IOTRACE_GLOB_SIZE];
	size_t needs = 0;

	if (strlen(value) >= sizeof(glob))
		return fail_usage("too long; a pattern has at most %zu bytes", sizeof(glob) - 1);
	memcpy(glob, value, strlen(value) + 1);
	for (char *at = glob; *at; at++) {
		needs += *at != '*';
		if (*at == '[')
			at = check_class(at);
		else if (*at == '\\')
			at = at[1] ? at + 1 : NULL;
		if (!at)
			return fail_usage(
				"a pattern has *, ?, [a-z] and [!a-z], and \\ before one of those makes it plain");
	}
	if (needs >= IOTRACE_COMM_SIZE)
		return fail_usage(
			"it cannot match, since the kernel keeps %d bytes of a name; try '%.*s'",
			IOTRACE_COMM_SIZE - 1, IOTRACE_COMM_SIZE - 1, glob);
	return add_unique(&filter_of(options)->comms, glob, IOTRACE_MAX_COMMS);
}

static int set_cgroup(void *options, const char *value)
{
	/* As /proc/PID/cgroup prints it. */
	if (!strncmp(value, "0::/", 4))
		value += 3;
	return add_unique(&filter_of(options)->cgroups, value, IOTRACE_MAX_CGROUPS);
}

static int add_op(void *filter, const char *text)
{
	for (unsigned int op = 0; op < __IOTRACE_OP_COUNT; op++) {
		if (!strcasecmp(text, op_name(op)) || !strcasecmp(text, op_letters(op))) {
			((struct filter_spec *)filter)->ops |= 1U << op;
			return 0;
		}
	}
	return fail_usage("choose from read, write, flush, discard, write_zeroes and passthrough");
}

static int set_op(void *options, const char *value)
{
	return split_commas(value, add_op, filter_of(options));
}

static int set_min_lat(void *options, const char *value)
{
	/* Zero is the same in every unit. */
	if (parse_time(value, !strcmp(value, "0"), &filter_of(options)->min_latency))
		return 0;
	return fail_usage("give a time with its unit, such as 500us, 10ms or 1s");
}

static int set_min_size(void *options, const char *value)
{
	if (parse_size(value, &filter_of(options)->min_bytes))
		return 0;
	return fail_usage("give a size such as 4096, 64K or 1M");
}

static int set_duration(void *data, const char *value)
{
	struct options *options = data;

	if (parse_time(value, true, &options->duration_ns) && options->duration_ns)
		return 0;
	return fail_usage(
		"give whole seconds, or a time with its unit, such as 500ms, 1.5s or 10m");
}

static int set_buffer_size(void *data, const char *value)
{
	u64 *size = &((struct options *)data)->buffer_size;

	if (parse_size(value, size) && *size >= IOTRACE_MIN_BUFFER_SIZE &&
	    *size <= IOTRACE_MAX_BUFFER_SIZE)
		return 0;
	return fail_usage("give a size from 4K to 1G, such as 16M");
}

static int set_table_size(void *data, const char *value)
{
	u64 *size = &((struct options *)data)->table_size;

	if (parse_size(value, size) && *size && *size <= IOTRACE_MAX_TABLE_SIZE)
		return 0;
	return fail_usage("give a number of requests from 1 to 4M, such as 64K");
}

static int place_among(const char *value, const char *first, const char *second, const char *third)
{
	const char *const names[] = { first, second, third };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcasecmp(value, names[i]))
			return (int)i;
	return fail_usage("choose %s, %s or %s", first, second, third);
}

static int set_hook(void *data, const char *value)
{
	int choice = place_among(value, "auto", "tracepoint", "kprobe");

	((struct options *)data)->engine = choice;
	return choice < 0 ? choice : 0;
}

static int set_format(void *data, const char *value)
{
	int choice = place_among(value, "text", "json", "csv");
	struct options *options = data;

	options->format = choice;
	options->rows_asked = true;
	return choice < 0 ? choice : 0;
}

static int set_text_or_json(void *data, const char *value)
{
	if (strcasecmp(value, "text") != 0 && strcasecmp(value, "json") != 0)
		return fail_usage("choose text or json");
	return set_format(data, value);
}

static int set_color(void *data, const char *value)
{
	int choice = place_among(value, "auto", "always", "never");

	((struct options *)data)->color = choice;
	return choice < 0 ? choice : 0;
}

static int set_fields(void *data, const char *value)
{
	struct options *options = data;

	options->rows_asked = true;
	return strings_add(&options->field_lists, "%s", value);
}

static int set_file(const char **file, const char *value)
{
	if (!*value)
		return fail_usage("give a file's name");
	if (*file)
		return fail_usage("it was already given, as '%s'; give it once", *file);
	*file = value;
	return 0;
}

static int set_output(void *data, const char *value)
{
	struct options *options = data;

	options->rows_asked = true;
	return set_file(&options->output, value);
}

static int set_write(void *data, const char *value)
{
	if (*value && !value[strspn(value, "0123456789")])
		return fail_usage(
			"this names a file; for seconds, as in blktrace, use --duration %s", value);
	return set_file(&((struct options *)data)->recording, value);
}

static int set_process(void *data, const char *value)
{
	struct options *options = data;
	u64 pid;

	if (options->process)
		return fail_usage("it was already given, as %u; give it once", options->process);
	if (!parse_u64(value, &pid) || !pid || pid >= PID_LIMIT)
		return fail_usage("give a number from ps");
	options->process = pid;
	return 0;
}

static int set_core(void *data, const char *value)
{
	return set_file(&((struct options *)data)->core, value);
}

static int set_no_children(void *options, const char *value)
{
	filter_of(options)->no_children = true;
	return 0;
}

static int set_all(void *options, const char *value)
{
	filter_of(options)->all_owners = true;
	return 0;
}

static int set_errors(void *options, const char *value)
{
	filter_of(options)->errors = true;
	return 0;
}

static int set_detach(void *options, const char *value)
{
	((struct options *)options)->detach = true;
	return 0;
}

static int set_strict(void *options, const char *value)
{
	((struct options *)options)->strict = true;
	return 0;
}

static int set_help(void *options, const char *value)
{
	((struct options *)options)->help = true;
	return 0;
}

const struct flag flags[] = {
	{ "disk", 'd', GROUP_FILTER, "DISK", set_disk, "sda, /dev/sda, 8:0, or all (the default)" },
	{ "pid", 'p', GROUP_FILTER, "PID", set_pid, "only this process and its descendants" },
	{ "no-children", 0, GROUP_FILTER, NULL, set_no_children, "leave out the descendants" },
	{ "all", 'a', GROUP_FILTER, NULL, set_all, "everyone's I/O, despite --pid or COMMAND" },
	{ "tid", 0, GROUP_FILTER, "TID", set_tid, "only this thread" },
	{ "comm", 0, GROUP_FILTER, "GLOB", set_comm, "only threads with such a name" },
	{ "cgroup", 0, GROUP_FILTER, "PATH", set_cgroup, "only this cgroup and those below it" },
	{ "op", 0, GROUP_FILTER, "LIST", set_op, "only read, write, flush, discard, ..." },
	{ "min-lat", 0, GROUP_FILTER, "TIME", set_min_lat, "only I/O at least this slow: 10ms" },
	{ "min-size", 0, GROUP_FILTER, "SIZE", set_min_size, "only I/O at least this large: 64K" },
	{ "errors", 0, GROUP_FILTER, NULL, set_errors, "only I/O that failed" },

	{ "pid", 'p', GROUP_PROCESS, "PID", set_process, "the process to look into" },
	{ "core", 0, GROUP_CORE, "FILE", set_core, "a core file, in place of a process" },

	{ "format", 0, GROUP_ROWS, "FORMAT", set_format, "text, json or csv" },
	{ "format", 0, GROUP_FORMAT, "FORMAT", set_text_or_json, "text or json" },
	{ "fields", 'f', GROUP_ROWS, "LIST", set_fields, "the columns; +wall,cgroup adds some" },
	{ "color", 0, GROUP_ROWS, "WHEN", set_color, "auto, always or never" },
	{ "output", 'o', GROUP_ROWS, "FILE", set_output, "print to FILE" },

	{ "write", 'w', GROUP_LIVE, "FILE", set_write, "record to FILE in place of printing" },
	{ "duration", 0, GROUP_LIVE, "TIME", set_duration, "stop after this long: 10, 500ms, 5m" },
	{ "detach", 0, GROUP_LIVE, NULL, set_detach, "go on in the background; needs -w or -o" },
	{ "hook", 0, GROUP_LIVE, "KIND", set_hook, "auto, tracepoint or kprobe" },
	{ "buffer-size", 0, GROUP_LIVE, "SIZE", set_buffer_size, "for each CPU; by default 4M" },
	{ "table-size", 0, GROUP_LIVE, "N", set_table_size, "requests that can be in flight" },
	{ "strict", 0, GROUP_STRICT, NULL, set_strict, "exit with 3 if an event was lost" },
	{ "help", 'h', GROUP_EVERY, NULL, set_help, "show this" },
	{ NULL },
};

_Static_assert(ARRAY_SIZE(flags) <= FLAGS_MAX, "options.c has no room");
