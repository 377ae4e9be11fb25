// SPDX-License-Identifier: GPL-2.0
/* Reads the values of the filters. */
#include <string.h>

#include "base/error.h"
#include "cmd/flags.h"
#include "event/file_op.h"

#define PATHS_MAX      64
#define CONTAINERS_MAX 64

int add_unique(struct strings *list, const char *text, size_t limit)
{
	if (!*text)
		return fail_usage("a name is missing; give one, or leave off the flag or comma");
	if (strings_has(list, text))
		return 0;
	if (list->count == limit)
		return fail_usage("too many; give at most %zu", limit);
	return strings_add(list, "%s", text);
}

static int add_disk(void *filter, const char *value)
{
	struct filter_spec *spec = filter;

	return add_unique(&spec->disks, value, IOTRACE_MAX_DISKS);
}

/* A path may hold a comma. */
int set_disk(void *filter, const char *value)
{
	if (strchr(value, '/') && strncmp(value, "/dev/", 5) != 0)
		return add_disk(filter, value);
	return split_commas(value, add_disk, filter);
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

int set_pid(void *filter, const char *value)
{
	return split_commas(value, add_pid, filter);
}

int set_tid(void *filter, const char *value)
{
	return split_commas(value, add_tid, filter);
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
int set_comm(void *filter, const char *value)
{
	struct filter_spec *spec = filter;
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
	return add_unique(&spec->comms, glob, IOTRACE_MAX_COMMS);
}

int set_cgroup(void *filter, const char *value)
{
	struct filter_spec *spec = filter;

	/* As /proc/PID/cgroup prints it. */
	if (!strncmp(value, "0::/", 4))
		value += 3;
	return add_unique(&spec->cgroups, value, IOTRACE_MAX_CGROUPS);
}

static int add_container(void *filter, const char *text)
{
	struct filter_spec *spec = filter;
	/* As kubectl and 'docker inspect' print them: containerd://ID and /NAME. */
	const char *scheme = strstr(text, "://");

	text = scheme ? scheme + 3 : text + (*text == '/');
	return add_unique(&spec->containers, text, CONTAINERS_MAX);
}

int set_container(void *filter, const char *value)
{
	return split_commas(value, add_container, filter);
}

static int add_op(void *filter, const char *text)
{
	struct filter_spec *spec = filter;
	u32 ops = 0, file_ops = 0;

	for (unsigned int op = 0; op < __IOTRACE_OP_COUNT && !ops; op++) {
		if (!strcasecmp(text, op_name(op)) || !strcasecmp(text, op_letters(op))) {
			ops = 1U << op;
			text = op_name(op);
		}
	}
	for (unsigned int op = 0; op < __IOTRACE_FILE_OP_COUNT; op++)
		file_ops |= strcasecmp(text, file_op_name(op)) ? 0 : 1U << op;
	if (!ops && !file_ops)
		return fail_usage(
			"choose from read, write, flush, discard, write_zeroes and passthrough, or of files open, stat, sync, truncate, rename and unlink");
	spec->ops |= ops;
	spec->file_ops |= file_ops;
	return 0;
}

int set_op(void *filter, const char *value)
{
	return split_commas(value, add_op, filter);
}

int set_path(void *filter, const char *value)
{
	struct filter_spec *spec = filter;
	struct strings *paths = &spec->paths;
	int err = add_unique(paths, value, PATHS_MAX);
	char *path;

	if (err)
		return err;
	path = paths->items[paths->count - 1];
	/* The shell completes a folder with a slash. */
	for (size_t len = strlen(path); len > 1 && path[len - 1] == '/'; len--)
		path[len - 1] = '\0';
	if (strchr(path, '/') && !strchr("/*[", *path))
		return fail_usage("paths are absolute; begin it with / or *");
	return 0;
}

int set_where(void *filter, const char *value)
{
	struct filter_spec *spec = filter;
	struct where where = { 0 };
	int err = where_add(&where, value);

	where_deinit(&where);
	return err ?: add_unique(&spec->where, value, WHERE_MAX);
}

int set_depth(void *filter, const char *value)
{
	struct filter_spec *spec = filter;
	u64 depth;

	if (!parse_u64(value, &depth) || !depth || depth > UINT16_MAX)
		return fail_usage("give a number of levels, from 1 to %u", UINT16_MAX);
	spec->depth = depth;
	return 0;
}
