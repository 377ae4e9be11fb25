/* SPDX-License-Identifier: GPL-2.0 */
/* A walk's state, and its way to read memory. lua_walk.h and each processor's header share these. */
#ifndef IOTRACE_LUA_PEEK_H
#define IOTRACE_LUA_PEEK_H

#include "lua_layout.h"

/* Returns 0 if it read all @size bytes, which is at most 8. */
typedef int (*lua_read_fn)(void *context, __u64 address, void *to, __u32 size);

struct lua_walk {
	const struct lua_layout *layout;
	lua_read_fn read;
	void *context;

	__u64 thread, stack, stack_end, cframe;
	__u64 base, pc; /* of the next frame; pc is one past its bytecode, or 0 */

	/* Frames from jit_base up are compiled, and one snapshot describes them. */
	__u64 jit_base, ir, entries, other_pc;
	__u16 trace;
	__u8 entry_count;

	__u8 unsure; /* it was caught between frames, so all of the walk may be out of date */
	__u8 failed;
};

/* What a handler of the interpreter is given, beside its frame and pc. */
struct lua_operands {
	__u64 values; /* the first argument or result */
	__u32 count;
	__u64 stack_end; /* of an entry: the stack is grown, and it runs again, if this is past the limit */
};

/* Memory that cannot be read gives 0, which is no valid type, address or link. */
static inline __u64 lua_peek(const struct lua_walk *walk, __u64 address, __u32 size)
{
	__u64 value = 0;

	return walk->read(walk->context, address, &value, size) ? 0 : value;
}

static inline int lua_is(const struct lua_walk *walk, __u64 object, enum lua_type type)
{
	return lua_peek(walk, object + LUA_OBJ_TYPE, 1) == type;
}

/* Returns the trace with this number, or 0. */
static inline __u64 lua_trace_of(const struct lua_walk *walk, __u32 number)
{
	__u64 array = walk->layout->global + walk->layout->traces, trace;

	if (!walk->layout->traces || number >= lua_peek(walk, array + LUA_JIT_TRACE_SLOTS, 4))
		return 0;
	trace = lua_peek(walk, lua_peek(walk, array, 8) + 8ULL * number, 8);
	return number && lua_is(walk, trace, LUA_TRACE) ? trace : 0;
}

#endif
