/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the offsets of struct lua_layout in a VM's own memory, in the tool or the kernel. */
#ifndef IOTRACE_LUA_CALIBRATE_H
#define IOTRACE_LUA_CALIBRATE_H

#include "lua_walk.h"

/* How far into the global state each is looked for. */
#define LUA_RUNNING_MAX 1024
#define LUA_TRACES_MAX	2048

#define LUA_C_FRAME_SLOTS   20
#define LUA_INDEX_NAME	    0x007865646e695f5fULL /* "__index" */
#define LUA_TRACE_SLOTS_MIN 8
#define LUA_IR_TO_TRACES    56

/*
 * The running thread follows the bytecode that stands for the body of every C function,
 * and the name of the first metamethod follows that. @layout is the one that @walk reads
 * with, and has its global state set. Returns 0 if they are not there.
 */
static inline int lua_calibrate(const struct lua_walk *walk, struct lua_layout *layout)
{
	__u64 code, root;
	__u32 at;

	for (at = LUA_G_REGISTRY; at < LUA_RUNNING_MAX; at += 8) {
		code = lua_peek(walk, layout->global + at, 4);
		if (code >> 8 != LUA_C_FRAME_SLOTS || (code & 0xff) < LUA_OPS_MIN - 2)
			continue;
		layout->running = at + 8;
		layout->op_call = LUA_OP_CALL;
		layout->op_header = (code & 0xff) - LUA_OP_FUNCC;
		root = lua_peek(walk, layout->global + layout->running + LUA_CUR_ROOTS, 8);
		return lua_peek(walk, root + LUA_STRING_DATA, 8) == LUA_INDEX_NAME;
	}
	return 0;
}

static inline int lua_is_trace_array(const struct lua_walk *walk, __u64 array)
{
	return lua_peek(walk, array, 8) > 0xff &&
	       lua_peek(walk, array + LUA_JIT_TRACE_SLOTS, 4) >= LUA_TRACE_SLOTS_MIN;
}

/*
 * The compiler's buffers follow its floating-point constants. Those are set when the VM
 * is made, so this works before there is any trace. Until then the buffers are all zero,
 * so it does not matter if there is slack.
 */
static inline void lua_calibrate_traces(const struct lua_walk *walk, struct lua_layout *layout)
{
	__u32 at = layout->running, last;

	while (at < LUA_TRACES_MAX && lua_peek(walk, layout->global + at, 8) != LUA_JIT_CONSTANT)
		at += 8;
	while (at < LUA_TRACES_MAX && lua_peek(walk, layout->global + at, 8) > LUA_ADDRESS_MASK)
		at += 8;
	last = at + LUA_JIT_SLACK;
	while (at < last && !lua_is_trace_array(walk, layout->global + at + LUA_IR_TO_TRACES))
		at += 8;
	layout->traces = at < LUA_TRACES_MAX ? at + LUA_IR_TO_TRACES : 0;
}

#endif
