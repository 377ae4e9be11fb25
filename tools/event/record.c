// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "base/hot.h"
#include "event/args.h"
#include "event/record.h"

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
	case IOTRACE_LOSS_PAGED_OUT:
		return "paged_out";
	case IOTRACE_LOSS_UNSEEN:
		return "unseen";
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

const char *call_end_name(unsigned int end)
{
	static const char *const names[] = { "return", "tail", "unwound", "open", "entry" };

	return end < ARRAY_SIZE(names) ? names[end] : "other";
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
	if ((io->flags & IOTRACE_IO_DETAIL) &&
	    (io->rec.size < sizeof(struct iotrace_rec_io_detail) ||
	     io_detail(io)->submitter_comm[IOTRACE_COMM_SIZE - 1]))
		return false;
	if (io->flags & IOTRACE_IO_NO_START)
		return true;
	if (io->flags & IOTRACE_IO_NO_ISSUE)
		return io->start_ns <= io->rec.time_ns;
	return likely(io->start_ns <= io->issue_ns) && io->issue_ns <= io->rec.time_ns;
}

static bool device_is_valid(const struct record_device *device)
{
	if (device->rec.size < sizeof(*device) || device->nr_lower > DEVICE_LOWER_MAX ||
	    device->rec.size < sizeof(*device) + device->nr_lower * sizeof(device->lower[0]))
		return false;
	for (size_t i = 0; i < device->nr_lower; i++)
		if (device->lower[i].name[IOTRACE_DISK_NAME_SIZE - 1])
			return false;
	return !device->alias[DEVICE_ALIAS_SIZE - 1];
}

static bool hit_is_valid(const struct record_hit *hit)
{
	return hit->rec.size >= sizeof(*hit) && !hit->comm[sizeof(hit->comm) - 1] &&
	       (hit->rec.type == RECORD_USDT || hit->start_ns <= hit->rec.time_ns) &&
	       (!hit->args[0] || args_are_valid(hit));
}

static bool stack_is_valid(const struct iotrace_rec_stack *stack)
{
	return stack->rec.size >= sizeof(*stack) &&
	       stack->bytes <= stack->rec.size - sizeof(*stack);
}

static noinline bool other_is_valid(const struct iotrace_rec *rec)
{
	switch (rec->type) {
	case IOTRACE_REC_SUBMIT:
	case IOTRACE_REC_WAITING:
		return io_is_valid((const void *)rec);
	case IOTRACE_REC_DROP:
		return rec->size >= sizeof(struct iotrace_rec_drop);
	case IOTRACE_REC_FILE:
		return has_string(rec, offsetof(struct iotrace_rec_file, path), FILE_PATH_MAX + 1);
	case IOTRACE_REC_STACK:
		return stack_is_valid((const void *)rec);
	case IOTRACE_REC_LUA:
		return rec->size >= sizeof(struct iotrace_rec_lua);
	case IOTRACE_REC_LEAVE:
		return rec->size >= sizeof(struct iotrace_rec_leave);
	case IOTRACE_REC_CHANGED:
		return rec->size >= sizeof(struct iotrace_rec_changed);
	case IOTRACE_REC_NOTE:
		return has_string(rec, offsetof(struct iotrace_rec_note, text), RECORD_SIZE_MAX);
	case RECORD_NAME:
		return has_string(rec, offsetof(struct record_name, text), NAME_TEXT_MAX + 1);
	case RECORD_DEVICE:
		return device_is_valid((const void *)rec);
	case RECORD_OLDER:
		return rec->size >= sizeof(struct record_older);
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
	case RECORD_SINCE:
		return rec->size >= sizeof(struct record_since);
	case RECORD_END:
		return rec->size >= offsetof(struct record_end, files_changed);
	default:
		return true;
	}
}

/* The types that come by the million go first. */
__flatten bool record_is_valid(const struct iotrace_rec *rec)
{
	if (likely(rec->type == IOTRACE_REC_IO))
		return io_is_valid((const void *)rec);
	if (rec->type == IOTRACE_REC_PROBE)
		return rec->size >= sizeof(struct iotrace_rec_probe);
	if (rec->type == RECORD_USDT || rec->type == RECORD_ENTER || rec->type == RECORD_CALL)
		return hit_is_valid((const void *)rec);
	return other_is_valid(rec);
}
