// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "trace/record.h"

static const struct {
	const char *name;
	const char *letters;
} ops[__IOTRACE_OP_COUNT] = {
	[IOTRACE_OP_READ] = { "read", "R" },
	[IOTRACE_OP_WRITE] = { "write", "W" },
	[IOTRACE_OP_FLUSH] = { "flush", "F" },
	[IOTRACE_OP_DISCARD] = { "discard", "D" },
	[IOTRACE_OP_WRITE_ZEROES] = { "write_zeroes", "WZ" },
	[IOTRACE_OP_PASSTHROUGH] = { "passthrough", "P" },
	[IOTRACE_OP_SECURE_ERASE] = { "secure_erase", "SE" },
	[IOTRACE_OP_ZONE_OPEN] = { "zone_open", "ZO" },
	[IOTRACE_OP_ZONE_CLOSE] = { "zone_close", "ZC" },
	[IOTRACE_OP_ZONE_FINISH] = { "zone_finish", "ZF" },
	[IOTRACE_OP_ZONE_APPEND] = { "zone_append", "ZA" },
	[IOTRACE_OP_ZONE_RESET] = { "zone_reset", "ZR" },
	[IOTRACE_OP_ZONE_RESET_ALL] = { "zone_reset_all", "ZRA" },
	[IOTRACE_OP_OTHER] = { "other", "O" },
};

const char *op_name(unsigned int op)
{
	return ops[op < ARRAY_SIZE(ops) ? op : IOTRACE_OP_OTHER].name;
}

const char *op_letters(unsigned int op)
{
	return ops[op < ARRAY_SIZE(ops) ? op : IOTRACE_OP_OTHER].letters;
}

const char *loss_name(u32 cause)
{
	switch (cause) {
	case IOTRACE_LOSS_BUFFER_FULL:
		return "buffer_full";
	case IOTRACE_LOSS_TABLE_FULL:
		return "table_full";
	case IOTRACE_LOSS_HOOK_MISSED:
		return "hook_missed";
	case LOSS_UNREAD:
		return "unread";
	case LOSS_DAMAGED:
		return "damaged";
	default:
		return "other";
	}
}

const char *engine_name(u32 engine)
{
	switch (engine) {
	case IOTRACE_ENGINE_AUTO:
		return "auto";
	case IOTRACE_ENGINE_TRACEPOINT:
		return "tracepoint";
	case IOTRACE_ENGINE_KPROBE:
		return "kprobe";
	default:
		return "other";
	}
}

/* Whether a string at @offset ends within the record, and within @limit bytes. */
static bool has_string(const struct iotrace_rec *rec, size_t offset, size_t limit)
{
	return rec->size > offset &&
	       memchr((const char *)rec + offset, '\0', min_u64(rec->size - offset, limit));
}

static bool io_is_valid(const struct iotrace_rec_io *io)
{
	if (io->rec.size < sizeof(*io) || io->comm[sizeof(io->comm) - 1])
		return false;
	if (io->flags & IOTRACE_IO_NO_START)
		return true;
	return io->start_ns <= io->rec.time_ns &&
	       ((io->flags & IOTRACE_IO_NO_ISSUE) ||
		(io->start_ns <= io->issue_ns && io->issue_ns <= io->rec.time_ns));
}

bool record_is_valid(const struct iotrace_rec *rec)
{
	switch (rec->type) {
	case IOTRACE_REC_IO:
		return io_is_valid((const void *)rec);
	case IOTRACE_REC_DISK:
		return has_string(rec, offsetof(struct iotrace_rec_disk, name),
				  IOTRACE_DISK_NAME_SIZE);
	case IOTRACE_REC_CGROUP:
		return has_string(rec, offsetof(struct iotrace_rec_cgroup, path),
				  IOTRACE_CGROUP_PATH_SIZE);
	case IOTRACE_REC_FORK:
		return rec->size >= sizeof(struct iotrace_rec_fork);
	case RECORD_FACT:
		return has_string(rec, offsetof(struct record_fact, text), FACT_TEXT_MAX + 1);
	case RECORD_BEGIN:
		return rec->size >= sizeof(struct record_begin);
	case RECORD_LOST:
		return rec->size >= sizeof(struct record_lost);
	case RECORD_END:
		return rec->size >= sizeof(struct record_end);
	default:
		return true;
	}
}
