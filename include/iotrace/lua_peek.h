/* SPDX-License-Identifier: GPL-2.0 */
/* A walk's state, and its way to read memory. lua_walk.h and each processor's header share these. */
#ifndef IOTRACE_LUA_PEEK_H
#define IOTRACE_LUA_PEEK_H

#include "lua_layout.h"

/* Returns 0 if it read all @size bytes, which is at most 8. */
typedef int (*lua_read_fn)(void *context, __u64 address, void *to, __u32 size);

#define LUA_SITE_DEPTH 10

/* The frames that a trace has when it calls C code, outermost first. lua_site.h finds them. */
struct lua_site {
	struct lua_inlined {
		__u64 function; /* or 0 */
		__u64 proto;	/* 0 for a builtin, such as pcall */
		__u64 pc;
		__u32 slot; /* of its base, from that of the trace */
		__u32 is_tail;
	} frames[LUA_SITE_DEPTH];
	__u32 count;
	__u32 is_exact;
};

struct lua_walk {
	const struct lua_layout *layout;
	lua_read_fn read;
	void *context;

	__u64 thread, stack, stack_end, cframe;
	__u64 base, pc; /* of the next frame; pc is one past its bytecode, or 0 */

	/* Frames from jit_base up are compiled, and one snapshot describes them. */
	__u64 jit_base, ir, entries, other_pc;
	__u64 called_from; /* the return address, if the trace has called C code */
	/* If it has frames, they stand in for the snapshot's. */
	const struct lua_inlined *inlined;
	__u8 inlined_count, inlined_exactly;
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
#ifdef __KERNEL__
/* The module reads by itself, from the same context. Its reader's header defines this. */
static __always_inline __u64 lua_peek(const struct lua_walk *walk, __u64 address, __u32 size);
#else
static inline __u64 lua_peek(const struct lua_walk *walk, __u64 address, __u32 size)
{
	__u64 value = 0;

	return walk->read(walk->context, address, &value, size) ? 0 : value;
}
#endif

/* Reads bytes in turn, with one read for eight. Set @at, and zero the rest. */
struct lua_bytes {
	__u64 at, word_at, word;
};

static inline __u8 lua_take(const struct lua_walk *walk, struct lua_bytes *bytes)
{
	if (bytes->word_at != (bytes->at & ~7ULL)) {
		bytes->word_at = bytes->at & ~7ULL;
		bytes->word = lua_peek(walk, bytes->word_at, 8);
	}
	return bytes->word >> 8 * (bytes->at++ % 8);
}

/* What lua_machine_call() gives for a call through a register. It may give both. */
#define LUA_CALLS_LIBRARY 1 /* a function of the C library that the compiler knows */
#define LUA_CALLS_FFI	  2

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
