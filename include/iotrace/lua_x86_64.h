/* SPDX-License-Identifier: GPL-2.0 */
/* How LuaJIT uses the registers and the C stack on x86-64. */
#ifndef IOTRACE_LUA_X86_64_H
#define IOTRACE_LUA_X86_64_H

#include "lua_peek.h"

/* A register that is not known is 0. */
struct lua_regs {
	__u64 ip;
	__u64 sp;
	__u64 base;	 /* rdx: the interpreter's frame */
	__u64 pc;	 /* rbx: its next bytecode */
	__u64 kept_base; /* rbp: where it keeps the frame while it calls a simple helper */

	/* As a handler of the interpreter begins. */
	__u64 count;	/* rax: one more than the arguments or results */
	__u64 operand;	/* rcx: the frame's size, or the first result's slot */
	__u64 dispatch; /* r14 */
};

/* Fills those in. get(from, number) gives the register of a DWARF number. */
#define LUA_REGS(get, from)                                                                        \
	{                                                                                          \
		.ip = get(from, 16), .sp = get(from, 7), .base = get(from, 1), .pc = get(from, 3), \
		.kept_base = get(from, 6), .count = get(from, 0), .operand = get(from, 2),         \
		.dispatch = get(from, 14)                                                          \
	}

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
#define LUA_FETCH_LAG  8

#define LUA_HELPER_PUSHES     12
#define LUA_HELPER_KEEPS_BASE 0
/* In bytes, of a snapshot's place in the machine code. */
#define LUA_MCODE_UNIT 1

/* The first of the compiler's last constants, 2^52 + 2^51, and how many bytes may follow them. */
#define LUA_JIT_CONSTANT 0x4338000000000000ULL
#define LUA_JIT_SLACK	 0

/* Where a helper of the interpreter pushes its @nth word, after the return address. */
static inline __u64 lua_helper_push(__u64 cframe, __u64 nth)
{
	return cframe - 16 - 8 * nth;
}

/* The return address of a call from a trace. @regs may be NULL. */
static inline __u64 lua_trace_return(const struct lua_walk *walk, const struct lua_regs *regs,
				     __u64 stack_use)
{
	return lua_peek(walk, walk->cframe - 16 - stack_use - 8, 8);
}

/* If the 8 bytes of @code before @end look as if they end in a call, its target. Else 0. */
static inline __u64 lua_machine_call(__u64 code, __u64 end)
{
	if ((code >> 48 & 0xf8ff) == 0xd0ff)
		return code >> 56 == 0xd0 ? LUA_CALLS_LIBRARY : LUA_CALLS_FFI;
	return (code >> 24 & 0xff) == 0xe8 ? end + (__s32)(code >> 32) : 0;
}

/* The number of the trace that runs, or 0. @regs may be NULL. */
static inline __u32 lua_trace_number(const struct lua_walk *walk, const struct lua_regs *regs,
				     __s32 state)
{
	return state;
}

static inline struct lua_operands lua_entry_operands(const struct lua_walk *walk,
						     const struct lua_regs *regs, int is_vararg)
{
	__u32 count = regs->count - 1;
	__u64 slots = (__u32)regs->operand + (is_vararg ? count + 2ULL : 0);

	return (struct lua_operands){ regs->base, count, regs->base + slots * LUA_SLOT };
}

static inline struct lua_operands lua_return_operands(const struct lua_walk *walk,
						      const struct lua_regs *regs)
{
	return (struct lua_operands){ regs->base + (__u64)(__u32)regs->operand * LUA_SLOT,
				      regs->count - 1, 0 };
}

/* Where the returns of C functions join, or those of builtins. The pc is then the frame's link. */
static inline struct lua_operands lua_c_results(const struct lua_regs *regs, int is_builtin)
{
	return (struct lua_operands){ regs->base + (is_builtin ? -2ULL * LUA_SLOT : regs->operand),
				      regs->count - 1, 0 };
}

/* The table of handlers, as one of them begins. */
static inline __u64 lua_dispatch_table(const struct lua_walk *walk, const struct lua_regs *regs)
{
	return regs->dispatch;
}

#endif
