// SPDX-License-Identifier: GPL-2.0
#include "event/file_op.h"

const char *file_op_call_name(unsigned int op)
{
	static const char *const names[__IOTRACE_FILE_OP_COUNT] = {
		[IOTRACE_FILE_OPEN] = "file:open",     [IOTRACE_FILE_STAT] = "file:stat",
		[IOTRACE_FILE_READ] = "file:read",     [IOTRACE_FILE_WRITE] = "file:write",
		[IOTRACE_FILE_SYNC] = "file:sync",     [IOTRACE_FILE_TRUNCATE] = "file:truncate",
		[IOTRACE_FILE_RENAME] = "file:rename", [IOTRACE_FILE_UNLINK] = "file:unlink",
	};

	return op < ARRAY_SIZE(names) ? names[op] : "file:other";
}

const char *file_op_name(unsigned int op)
{
	return file_op_call_name(op) + strlen("file:");
}

const char *file_way_name(unsigned int way)
{
	static const char *const names[__IOTRACE_WAY_COUNT] = {
		[IOTRACE_WAY_CALL] = "call",	  [IOTRACE_WAY_SPLICE] = "splice",
		[IOTRACE_WAY_FAULT] = "fault",	  [IOTRACE_WAY_AIO] = "aio",
		[IOTRACE_WAY_URING] = "io_uring",
	};

	return way < ARRAY_SIZE(names) ? names[way] : "other";
}
