// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "base/error.h"
#include "event/fields.h"

const struct field fields[FIELD_COUNT] = {
	[FIELD_TIME] = { "time", "end_ns", "TIME(ms)", 10, false },
	[FIELD_START] = { "start", "start_ns", "START(ms)", 10, false },
	[FIELD_WALL] = { "wall", "wall", "WALL", 32, false },
	[FIELD_DISK] = { "disk", "disk", "DISK", 8, false },
	[FIELD_ID] = { "id", "id", "ID", 7, false },
	[FIELD_MAJOR] = { "major", "major", "MAJOR", 5, false },
	[FIELD_MINOR] = { "minor", "minor", "MINOR", 5, false },
	[FIELD_COMM] = { "comm", "comm", "COMM", 16, false },
	[FIELD_PID] = { "pid", "pid", "PID", 7, false },
	[FIELD_TID] = { "tid", "tid", "TID", 7, false },
	[FIELD_OP] = { "t", "op", "T", 3, false },
	[FIELD_FLAGS] = { "flags", "flags", "FLAGS", 14, false },
	[FIELD_SECTOR] = { "sector", "sector", "SECTOR", 11, false },
	[FIELD_BYTES] = { "bytes", "bytes", "BYTES", 7, false },
	[FIELD_QUE] = { "que", "queue_ns", "QUE(ms)", 7, true },
	[FIELD_DEV] = { "dev", "device_ns", "DEV(ms)", 8, true },
	[FIELD_LAT] = { "lat", "latency_ns", "LAT(ms)", 8, true },
	[FIELD_REQUEUES] = { "requeues", "requeues", "REQUEUES", 8, false },
	[FIELD_ERROR] = { "error", "error", "ERROR", 10, false },
	[FIELD_CGROUP] = { "cgroup", "cgroup", "CGROUP", 24, false },
	[FIELD_CPU] = { "cpu", "cpu", "CPU", 3, false },
	[FIELD_PARTITION] = { "partition", "partition", "PARTITION", 10, false },
	[FIELD_ALIAS] = { "alias", "disk_alias", "ALIAS", 16, false },
	[FIELD_STACKED] = { "stacked", "stacked", "STACKED", 7, false },
	[FIELD_KERNEL] = { "kernel", "kernel_thread", "KERNEL", 6, false },
	[FIELD_FILE] = { "file", "file", "FILE", 32, false },
	[FIELD_OFFSET] = { "offset", "offset", "OFFSET", 11, true },
	[FIELD_DELETED] = { "deleted", "deleted", "DELETED", 7, false },
	[FIELD_SPANS] = { "spans", "spans_files", "SPANS", 5, false },
	[FIELD_VIA] = { "via", "via", "VIA", 9, false },
	[FIELD_SUBMITTER] = { "submitter", "submitter", "SUBMITTER", 20, false },
	[FIELD_FUNCTION] = { "function", "function", "FUNCTION", 24, false },
	[FIELD_STACK] = { "stack", "stack", "STACK", 32, false },
	[FIELD_LUA_STACK] = { "lua-stack", "lua_stack", "LUA_STACK", 32, false },
	[FIELD_PYTHON_STACK] = { "python-stack", "python_stack", "PYTHON_STACK", 32, false },
	[FIELD_HELD] = { "held", "held_ns", "HELD(ms)", 8, true },
	[FIELD_PROCESS] = { "process", "process", "PROCESS", 16, false },
	[FIELD_OWNER_UNKNOWN] = { "owner-unknown", "owner_unknown", "OWNER_UNKNOWN", 13, false },
	[FIELD_SHARES] = { "shares", "shares", "SHARES", 32, false },
	[FIELD_IO_ID] = { "io-id", "io_id", "IO_ID", 10, false },
	[FIELD_ABOVE_ID] = { "above-id", "above_id", "ABOVE_ID", 10, false },
	[FIELD_ABOVE_DISK] = { "above-disk", "above_disk", "ABOVE_DISK", 10, false },
	[FIELD_COROUTINE] = { "coroutine", "coroutine", "COROUTINE", 14, false },
	[FIELD_REQUEST] = { "request", "request", "REQUEST", 32, false },
	[FIELD_CONTAINER_PID] = { "container-pid", "container_pid", "CONTAINER_PID", 13, false },
	[FIELD_CONTAINER_FILE] = { "container-file", "container_file", "CONTAINER_FILE", 32,
				   false },
	[FIELD_CONTAINER] = { "container", "container", "CONTAINER", 16, false },
	[FIELD_CONTAINER_ID] = { "container-id", "container_id", "CONTAINER_ID", 64, false },
	[FIELD_POD] = { "pod", "pod", "POD", 24, false },
	[FIELD_POD_NAMESPACE] = { "pod-namespace", "pod_namespace", "POD_NAMESPACE", 16, false },
	[FIELD_TYPE] = { "type", "type", "TYPE", 5, false },
	[FIELD_TEXT] = { "event", "text", "EVENT", 32, false },
	[FIELD_DURATION] = { "duration", "duration_ns", "DUR(ms)", 8, true },
	[FIELD_DEPTH] = { "depth", "depth", "DEPTH", 5, false },
	[FIELD_END] = { "end", "end", "END", 7, false },
	[FIELD_MODULE] = { "module", "module", "MODULE", 16, false },
	[FIELD_ELAPSED] = { "elapsed", "elapsed_ns", "ELAPSED(ms)", 11, true },
	[FIELD_DELTA] = { "delta", "delta_ns", "DELTA(ms)", 9, true },
	[FIELD_TASK] = { "task", "task", "TASK", 16, false },
	[FIELD_SYSCALL] = { "syscall", "syscall", "SYSCALL", 12, false },
	[FIELD_CAUSE] = { "cause", "cause", "CAUSE", 11, false },
	[FIELD_CULPRIT] = { "culprit", "culprit", "CULPRIT", 24, false },
	[FIELD_FILE_OP] = { "file-op", "file_op", "FILE_OP", 10, false },
	[FIELD_WAY] = { "way", "way", "WAY", 8, false },
	[FIELD_CACHED] = { "cached", "cached_bytes", "CACHED", 7, false },
	[FIELD_DIRECT] = { "direct", "direct", "DIRECT", 6, false },
	[FIELD_TARGET] = { "target", "target", "TARGET", 32, false },
	[FIELD_IOS] = { "ios", "ios", "IOS", 5, false },
	[FIELD_IO_BYTES] = { "io-bytes", "io_bytes", "IO_BYTES", 8, false },
	[FIELD_WAIT] = { "wait", "wait_ns", "WAIT(ms)", 8, true },
};

static int columns_add(void *data, const char *name)
{
	struct columns *columns = data;
	char names[FIELD_COUNT * 16], *at = names;

	name += strspn(name, "+ ");
	for (int id = 0; id < FIELD_COUNT; id++) {
		if (strcasecmp(name, fields[id].name) != 0 && strcasecmp(name, fields[id].key) != 0)
			continue;
		if (!columns_have(columns, id))
			columns->ids[columns->count++] = id;
		return 0;
	}
	for (int id = 0; id < FIELD_COUNT; id++)
		at = stpcpy(stpcpy(at, id ? ", " : ""), fields[id].name);
	return fail_usage("no field '%s'; there are %s", name, names);
}

int columns_init(struct columns *columns, const char *usual, const struct strings *lists)
{
	int err = 0;

	columns->count = 0;
	columns->exact = lists->count && lists->items[0][0] != '+';
	if (!columns->exact)
		err = split_commas(usual, columns_add, columns);
	for (size_t i = 0; i < lists->count && !err; i++)
		err = split_commas(lists->items[i], columns_add, columns);
	return err;
}

const char *flags_next(u64 *flags)
{
	static const char *const names[] = { "sync", "fua", "meta", "readahead" };

	for (size_t bit = 0; bit < ARRAY_SIZE(names); bit++) {
		if (*flags >> bit & 1) {
			*flags ^= 1U << bit;
			return names[bit];
		}
	}
	return NULL;
}
