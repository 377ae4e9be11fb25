// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "util/error.h"
#include "view/fields.h"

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
};

static int columns_add(void *data, const char *name)
{
	struct columns *columns = data;
	struct strings names = { 0 };
	int err = 0;

	name += strspn(name, "+ ");
	for (int id = 0; id < FIELD_COUNT; id++) {
		if (strcasecmp(name, fields[id].name) != 0 && strcasecmp(name, fields[id].key) != 0)
			continue;
		if (!memchr(columns->ids, id, columns->count))
			columns->ids[columns->count++] = id;
		return 0;
	}
	for (int id = 0; id < FIELD_COUNT && !err; id++)
		err = strings_add(&names, "%s", fields[id].name);
	err = err ?: fail_usage("no field '%s'; there are %s", name, strings_summary(&names));
	strings_deinit(&names);
	return err;
}

int columns_init(struct columns *columns, enum format format, const struct strings *lists)
{
	const char *usual =
		format == FORMAT_TEXT ?
			"time,disk,id,comm,pid,op,sector,bytes,que,lat" :
			"start,time,disk,major,minor,pid,tid,comm,op,flags,sector,bytes,que,dev,lat,requeues,error,cgroup";
	int err = 0;

	columns->count = 0;
	if (!lists->count || lists->items[0][0] == '+')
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

static struct value number_value(enum value_kind kind, u64 number, bool unknown)
{
	return (struct value){ .kind = unknown ? VALUE_UNKNOWN : kind, .number = number };
}

static struct value text_value(const char *text)
{
	return (struct value){ .kind = text ? VALUE_TEXT : VALUE_UNKNOWN, .text = text };
}

static struct value scratch_value(struct short_text *scratch, char *end)
{
	*end = '\0';
	return text_value(scratch->text);
}

struct value field_value(enum field_id id, struct context *context, const struct iotrace_rec_io *io,
			 struct short_text *scratch)
{
	const struct value absent = { .kind = VALUE_ABSENT };
	const struct record_begin *begin = &context->begin;
	bool no_owner = io->flags & IOTRACE_IO_NO_OWNER;
	bool no_start = io->flags & IOTRACE_IO_NO_START;
	bool no_issue = io->flags & (IOTRACE_IO_NO_START | IOTRACE_IO_NO_ISSUE);
	u64 end_ns = io->rec.time_ns;
	const char *name;
	char *at;

	switch (id) {
	case FIELD_TIME:
		return number_value(VALUE_MOMENT, end_ns, false);
	case FIELD_START:
		return number_value(VALUE_MOMENT, io->start_ns, no_start);
	case FIELD_WALL:
		if (!begin->wall_ns)
			return text_value(NULL);
		at = put_wall(scratch->text, begin->wall_ns + (end_ns - begin->rec.time_ns),
			      begin->utc_offset);
		return scratch_value(scratch, at);
	case FIELD_DISK:
		return text_value(context_disk(context, io->dev));
	case FIELD_ID:
		at = put_decimal(scratch->text, IOTRACE_DEV_MAJOR(io->dev));
		*at++ = ':';
		return scratch_value(scratch, put_decimal(at, IOTRACE_DEV_MINOR(io->dev)));
	case FIELD_MAJOR:
		return number_value(VALUE_NUMBER, IOTRACE_DEV_MAJOR(io->dev), false);
	case FIELD_MINOR:
		return number_value(VALUE_NUMBER, IOTRACE_DEV_MINOR(io->dev), false);
	case FIELD_COMM:
		return text_value(no_owner ? NULL : io->comm);
	case FIELD_PID:
		return number_value(VALUE_NUMBER, io->pid, no_owner);
	case FIELD_TID:
		return number_value(VALUE_NUMBER, io->tid, no_owner);
	case FIELD_OP:
		return number_value(VALUE_OP, io->op, false);
	case FIELD_FLAGS:
		return number_value(VALUE_FLAGS, io->flags, false);
	case FIELD_SECTOR:
		if (io->flags & IOTRACE_IO_NO_SECTOR)
			return absent;
		return number_value(VALUE_NUMBER, io->sector, false);
	case FIELD_BYTES:
		return number_value(VALUE_NUMBER, io->bytes, false);
	case FIELD_QUE:
		return number_value(VALUE_SPAN, io->issue_ns - io->start_ns, no_issue);
	case FIELD_DEV:
		return number_value(VALUE_SPAN, end_ns - io->issue_ns, no_issue);
	case FIELD_LAT:
		return number_value(VALUE_SPAN, end_ns - io->start_ns, no_start);
	case FIELD_REQUEUES:
		return io->requeues ? number_value(VALUE_NUMBER, io->requeues, false) : absent;
	case FIELD_ERROR:
		if (!io->error)
			return absent;
		name = strerrorname_np(io->error);
		if (name)
			return text_value(name);
		return scratch_value(scratch, put_decimal(stpcpy(scratch->text, "E"), io->error));
	case FIELD_CGROUP:
		return io->cgroup ? text_value(context_cgroup(context, io->cgroup)) : absent;
	case FIELD_CPU:
		return number_value(VALUE_NUMBER, io->rec.cpu, false);
	default:
		return absent;
	}
}
