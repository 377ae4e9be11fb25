/* SPDX-License-Identifier: GPL-2.0 */
/* How LuaJIT uses the registers and the C stack on arm64. lua_x86_64.h says what each name is for. */
#ifndef IOTRACE_LUA_AARCH64_H
#define IOTRACE_LUA_AARCH64_H

#include "lua_peek.h"

struct lua_regs {
	__u64 ip;
	__u64 sp;
	__u64 base;	 /* x19 */
	__u64 pc;	 /* x21 */
	__u64 kept_base; /* x19 too, since C code keeps it */
	__u64 frame;	 /* x29 */
	__u64 link;	 /* x30 */

	__u64 count;   /* x28: the arguments in bytes, or one more than the results */
	__u64 operand; /* x27: the frame's end, or the first result's slot */
	__u64 global;  /* x22 */
};

#define LUA_REGS(get, from)                                                              \
	{                                                                                \
		.ip = get(from, 32), .sp = get(from, 31), .base = get(from, 19),         \
		.pc = get(from, 21), .kept_base = get(from, 19), .frame = get(from, 29), \
		.link = get(from, 30), .count = get(from, 28), .operand = get(from, 27), \
		.global = get(from, 22)                                                  \
	}

enum {
	LUA_CFRAME_PREVIOUS = 0,
	LUA_CFRAME_PC = 8,
	LUA_CFRAME_THREAD = 16,
	LUA_CFRAME_MULTIPLE =
		32, /* one more than the values that the last call or "..." gave, in bytes */
	LUA_CFRAME_RESULTS = 40,
	LUA_CFRAME_RECORD = 192, /* where x29 points */
	LUA_CFRAME_SIZE = 208,
	LUA_CFRAME_ALIGN = 16,
	LUA_CFRAME_FLAGS = 3,
};

/* ldr w16, [x21], #4 */
#define LUA_FETCH_CODE 0xb84046b0
#define LUA_FETCH_SIZE 4
#define LUA_FETCH_LAG  0

#define LUA_HELPER_PUSHES     24
#define LUA_HELPER_KEEPS_BASE 1
#define LUA_MCODE_UNIT	      4

/* A mask of the sign bit. A word of padding and two addresses may follow. */
#define LUA_JIT_CONSTANT 0x8000000000000000ULL
#define LUA_JIT_SLACK	 24

/* ldr x8, [x9, #OFFSET], with which each handler finds the next from the global state. */
#define LUA_DISPATCH_CODE   0xf9400128
#define LUA_DISPATCH_OFFSET 0x003ffc00
#define LUA_HANDLER_MAX	    256

/* sub x0, x0, #8, with which later builds make IFUNCV ask for one more slot. */
#define LUA_MARGIN_CODE 0xd1002000
#define LUA_MARGIN_AT	20

/* A trace ends in str x30, [sp], a call of one or two instructions, and mov w0, #NUMBER. */
#define LUA_STUB_CODE	 0xf90003fe
#define LUA_NUMBER_CODE	 0x52800000
#define LUA_NUMBER_FIELD 0x001fffe0
#define LUA_STUB_REACH	 8192
#define LUA_SYSCALL_CODE 0xd4000001

#define LUA_BL_CODE  0x25
#define LUA_BLR_CODE 0xd63f0000
#define LUA_BLR_MASK 0xfffffc1f

#define LUA_C_DEPTH_MAX 64

static inline __u64 lua_helper_push(__u64 cframe, __u64 nth)
{
	return cframe - 8 - 8 * nth;
}

/* This is xpaclri, which does nothing on a processor that signs nothing. */
static inline __u64 lua_unsign(__u64 address)
{
	register __u64 link __asm__("x30") = address;

	__asm__("hint #7" : "+r"(link));
	return link;
}

/* A trace leaves x29 alone. Its callee has saved that beside the address, unless it is a leaf. */
static inline __u64 lua_trace_return(const struct lua_walk *walk, const struct lua_regs *regs,
				     __u64 stack_use)
{
	__u64 record = regs ? regs->frame : 0, link = regs ? regs->link : 0;
	int i;

	for (i = 0; i < LUA_C_DEPTH_MAX && record && record < walk->cframe; i++) {
		link = lua_peek(walk, record + 8, 8);
		record = lua_peek(walk, record, 8);
	}
	return record == walk->cframe + LUA_CFRAME_RECORD ? lua_unsign(link) : 0;
}

static inline __u64 lua_machine_call(__u64 code, __u64 end)
{
	__u32 last = code >> 32;

	if (end % 4)
		return 0;
	if ((last & LUA_BLR_MASK) == LUA_BLR_CODE)
		return LUA_CALLS_LIBRARY | LUA_CALLS_FFI;
	return last >> 26 == LUA_BL_CODE ? end - 4 + ((__s32)(last << 6) >> 4) : 0;
}

static inline __u32 lua_stub_number(const struct lua_walk *walk, __u64 stub)
{
	__u32 at, code;

	for (at = 8; at <= 12; at += 4) {
		code = lua_peek(walk, stub + at, 4);
		if ((code & ~LUA_NUMBER_FIELD) == LUA_NUMBER_CODE)
			return (code & LUA_NUMBER_FIELD) >> 5;
	}
	return 0;
}

/* The number of the trace whose code holds @address, or 0. */
static inline __u32 lua_trace_at(const struct lua_walk *walk, __u64 address)
{
	__u64 at, pair, stub, trace;
	__u32 number;

	for (at = address & ~7ULL; at < address + LUA_STUB_REACH; at += 8) {
		pair = lua_peek(walk, at, 8);
		if (!pair)
			break;
		if ((__u32)pair != LUA_STUB_CODE && pair >> 32 != LUA_STUB_CODE)
			continue;
		stub = pair >> 32 == LUA_STUB_CODE ? at + 4 : at;
		number = lua_stub_number(walk, stub);
		trace = lua_trace_of(walk, number);
		if (trace && address - lua_peek(walk, trace + LUA_TRACE_MCODE, 8) <
				     lua_peek(walk, trace + LUA_TRACE_MCODE_SIZE, 4))
			return number;
	}
	return 0;
}

/* A trace leaves the VM's state at 0, so it is known only by where it runs or has called from. */
static inline __u32 lua_trace_number(const struct lua_walk *walk, const struct lua_regs *regs,
				     __s32 state)
{
	__u32 number = 0;

	if (state || !regs)
		return 0;
	if (regs->frame == walk->cframe + LUA_CFRAME_RECORD &&
	    lua_peek(walk, regs->ip - 4, 4) != LUA_SYSCALL_CODE)
		number = lua_trace_at(walk, regs->ip);
	return number ?: lua_trace_at(walk, lua_trace_return(walk, regs, 0));
}

static inline struct lua_operands lua_entry_operands(const struct lua_walk *walk,
						     const struct lua_regs *regs, int is_vararg)
{
	__u64 end = regs->operand;

	if (is_vararg)
		end += regs->count + LUA_SLOT * (1 + (lua_peek(walk, regs->ip + LUA_MARGIN_AT, 4) ==
						      LUA_MARGIN_CODE));
	return (struct lua_operands){ regs->base, regs->count / LUA_SLOT, end };
}

/* RETM does not pass through the start of RET here, and so is a site of its own. */
static inline struct lua_operands lua_return_operands(const struct lua_walk *walk,
						      const struct lua_regs *regs)
{
	__u32 count = regs->count - 1;

	if (lua_peek(walk, regs->pc - LUA_INS, 1) == LUA_OP_RETM)
		count += lua_peek(walk, regs->sp + LUA_CFRAME_MULTIPLE, 4) / LUA_SLOT;
	return (struct lua_operands){ regs->base + regs->operand * LUA_SLOT, count, 0 };
}

static inline struct lua_operands lua_c_results(const struct lua_regs *regs, int is_builtin)
{
	return (struct lua_operands){ regs->operand, regs->count / LUA_SLOT - 1, 0 };
}

/* No register holds it, so this reads on to where the handler uses it. Returns 0 if that fails. */
static inline __u64 lua_dispatch_table(const struct lua_walk *walk, const struct lua_regs *regs)
{
	__u32 at, code;

	for (at = 0; at < LUA_HANDLER_MAX; at += 4) {
		code = lua_peek(walk, regs->ip + at, 4);
		if ((code & ~LUA_DISPATCH_OFFSET) == LUA_DISPATCH_CODE)
			return regs->global + ((code & LUA_DISPATCH_OFFSET) >> 10) * 8ULL;
	}
	return 0;
}

#endif
