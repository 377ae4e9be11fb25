// SPDX-License-Identifier: GPL-2.0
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

const char *via_name(unsigned int via)
{
	static const char *const names[] = { "", "writeback", "journal", "worker" };

	return via < ARRAY_SIZE(names) ? names[via] : "other";
}

const char *unknown_name(unsigned int unknown)
{
	static const char *const names[] = { "not_seen", "before_trace", "forgotten", "passed_on",
					     "interrupt" };

	return unknown < ARRAY_SIZE(names) ? names[unknown] : "other";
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

const char *call_remark(const struct record_hit *call)
{
	static const char *const remarks[] = {
		[CALL_TAIL] = "tail call",
		[CALL_UNWOUND] = "unwound",
		[CALL_OPEN] = "still open",
		[CALL_ENTRY] = "entry only",
	};

	if (call->flags & HIT_NO_START)
		return "entry not seen";
	return call->end < ARRAY_SIZE(remarks) ? remarks[call->end] : NULL;
}
