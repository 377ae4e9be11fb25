/* SPDX-License-Identifier: GPL-2.0 */
/* How LuaJIT uses the registers and the C stack on x86-64. */
#ifndef IOTRACE_LUA_X86_64_H
#define IOTRACE_LUA_X86_64_H

#include <linux/types.h>

/* A register that is not known is 0. */
struct lua_regs {
	__u64 ip;
	__u64 sp;
	__u64 base;	 /* rdx: the interpreter's frame */
	__u64 pc;	 /* rbx: its next bytecode */
	__u64 kept_base; /* rbp: where it keeps the frame while it calls a simple helper */
};

/* The DWARF numbers of those, and of others that a handler of the interpreter begins with. */
enum {
	LUA_REG_COUNT = 0, /* rax: one more than the arguments or results */
	LUA_REG_BASE = 1,
	LUA_REG_OPERAND = 2, /* rcx: the frame's size, or the first result's slot */
	LUA_REG_PC = 3,
	LUA_REG_KEPT_BASE = 6,
	LUA_REG_DISPATCH = 14,
};

/* Each entry to the VM from C makes a C frame. The interpreter runs with sp at the latest. */
enum {
	LUA_CFRAME_RESULTS = 8,
	LUA_CFRAME_THREAD = 16,
	LUA_CFRAME_PC = 24,
	LUA_CFRAME_PREVIOUS = 32,
	LUA_CFRAME_SIZE = 80,
	LUA_CFRAME_ALIGN = 16,
	LUA_CFRAME_FLAGS = 3,
};

/*
 * The 8 bytes of machine code with which each handler fetches the next bytecode. Until the
 * instruction after them is done, the pc is at that bytecode, and not yet past it.
 */
#define LUA_FETCH_CODE 0xe8b60fccb60f038bULL
#define LUA_FETCH_SIZE 8

/* Where a helper of the interpreter pushes its @nth word, after the return address. */
static inline __u64 lua_helper_push(__u64 cframe, __u64 nth)
{
	return cframe - 16 - 8 * nth;
}

/* Where a call from a trace leaves its return address. */
static inline __u64 lua_trace_return(__u64 cframe, __u64 stack_use)
{
	return cframe - 16 - stack_use - 8;
}

#endif
