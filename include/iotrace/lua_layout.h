/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where LuaJIT 2.1 keeps things, with 64-bit references (GC64). The offsets here
 * are the same in every build; those that are not are in struct lua_layout.
 */
#ifndef IOTRACE_LUA_LAYOUT_H
#define IOTRACE_LUA_LAYOUT_H

#include <linux/types.h>

/* One VM, as tools/luajit/debugger/vm.c calibrates it. Offsets count from @global. */
struct lua_layout {
	__u64 global;	/* its global_State */
	__u16 running;	/* the thread that runs, or ran last */
	__u16 traces;	/* the array of traces; 0 in a build without the compiler */
	__u8 op_call;	/* the bytecode CALL, which follows CALLM */
	__u8 op_header; /* FUNCF; it and all later bytecodes begin a function */
	__u8 reserved[2];
};

/* An object's type byte. A value's top 17 bits hold the complement. */
enum lua_type {
	LUA_NIL,
	LUA_FALSE,
	LUA_TRUE,
	LUA_LIGHTUD,
	LUA_STRING,
	LUA_UPVALUE,
	LUA_THREAD,
	LUA_PROTO,
	LUA_FUNCTION,
	LUA_TRACE,
	LUA_CDATA,
	LUA_TABLE,
	LUA_USERDATA,
	LUA_NUMBER,
	LUA_TYPES,
};

/* The complement of G_VMSTATE, when that is not the number of a trace. */
enum lua_vmstate {
	LUA_VM_INTERPRETER,
	LUA_VM_C,
	LUA_VM_GC,
	LUA_VM_EXIT,
	LUA_VM_RECORDER,
	LUA_VM_OPTIMIZER,
	LUA_VM_ASSEMBLER,
};

#define LUA_ADDRESS_BITS 47
#define LUA_ADDRESS_MASK ((1ULL << LUA_ADDRESS_BITS) - 1)

enum {
	LUA_SLOT = 8, /* the size of a value */
	LUA_INS = 4,  /* and of a bytecode */

	LUA_OBJ_NEXT = 0,
	LUA_OBJ_MARKS = 8,
	LUA_OBJ_TYPE = 9,

	LUA_G_TOTAL = 16,
	LUA_G_LIGHTUD_LAST = 35,
	LUA_G_OBJECTS = 40,
	LUA_G_FINALIZING = 80,
	LUA_G_LIGHTUD_SEGMENTS = 112,
	LUA_G_EMPTY_STRING = 120,
	LUA_G_STRINGS = 152,
	LUA_G_STRING_MASK = 160,
	LUA_G_SEED = 176,
	LUA_G_VMSTATE = 184,
	LUA_G_MAIN = 192,
	LUA_G_BUFFER = 200,
	LUA_G_REGISTRY = 272,

	/* From lua_layout.running. */
	LUA_CUR_JIT_BASE = 8,
	LUA_CUR_CTYPES = 16,
	LUA_CUR_ROOTS = 56,

	/* From lua_layout.traces. */
	LUA_JIT_IR_TOP = -48,
	LUA_JIT_IR_BOTTOM = -44,
	LUA_JIT_SNAPS = -36,
	LUA_JIT_SNAP_ENTRIES = -16,
	LUA_JIT_TRACE_SLOTS = 12,

	LUA_THREAD_STATUS = 11,
	LUA_THREAD_GLOBAL = 16,
	LUA_THREAD_BASE = 32,
	LUA_THREAD_TOP = 40,
	LUA_THREAD_STACK_LIMIT = 48,
	LUA_THREAD_STACK = 56,
	LUA_THREAD_UPVALUES = 64,
	LUA_THREAD_ENV = 72,
	LUA_THREAD_CFRAME = 80,
	LUA_THREAD_SLOTS = 88,

	LUA_STRING_ID = 12,
	LUA_STRING_LEN = 20,
	LUA_STRING_DATA = 24,

	LUA_TABLE_ARRAY = 16,
	LUA_TABLE_META = 32,
	LUA_TABLE_NODES = 40,
	LUA_TABLE_ARRAY_LEN = 48,
	LUA_TABLE_NODE_MASK = 52,
	LUA_NODE_KEY = 8,
	LUA_NODE_NEXT = 16,
	LUA_NODE_SIZE = 24,

	LUA_USERDATA_KIND = 10,
	LUA_USERDATA_META = 32,
	LUA_USERDATA_DATA = 48,
	LUA_LIBRARY_CACHE = 8,

	LUA_CDATA_DATA = 16,
	LUA_UPVALUE_SLOT = 32,

	LUA_FUNC_ID = 10,
	LUA_FUNC_UPVALUE_COUNT = 11,
	LUA_FUNC_ENV = 16,
	LUA_FUNC_CODE = 32,
	LUA_FUNC_UPVALUES = 40,
	LUA_FUNC_C = 40,
	LUA_FUNC_C_UPVALUES = 48,

	LUA_PROTO_PARAMS = 10,
	LUA_PROTO_SLOTS = 11,
	LUA_PROTO_CODE_LEN = 12,
	LUA_PROTO_CONSTANTS = 32,
	LUA_PROTO_OBJECT_COUNT = 48,
	LUA_PROTO_SIZE = 56,
	LUA_PROTO_UPVALUE_COUNT = 60,
	LUA_PROTO_TRACE = 62,
	LUA_PROTO_CHUNK = 64,
	LUA_PROTO_FIRST_LINE = 72,
	LUA_PROTO_LINE_COUNT = 76,
	LUA_PROTO_LINES = 80,
	LUA_PROTO_UPVALUE_NAMES = 88,
	LUA_PROTO_LOCALS = 96,
	LUA_PROTO_CODE = 104,

	LUA_TRACE_SNAP_COUNT = 10,
	LUA_TRACE_IR_END = 12,
	LUA_TRACE_IR = 32,
	LUA_TRACE_IR_START = 40,
	LUA_TRACE_ENTRY_COUNT = 44,
	LUA_TRACE_SNAPS = 48,
	LUA_TRACE_ENTRIES = 56,
	LUA_TRACE_PROTO = 64,
	LUA_TRACE_PC = 72,
	LUA_TRACE_FIRST_INS = 80,
	LUA_TRACE_MCODE_SIZE = 84,
	LUA_TRACE_MCODE = 88,
	LUA_TRACE_MCODE_LOOP = 96,
	LUA_TRACE_STACK_USE = 102,
	LUA_TRACE_NUMBER = 104,
	LUA_TRACE_LINK = 106,
	LUA_TRACE_ROOT = 108,
	LUA_TRACE_NEXT_ROOT = 110,
	LUA_TRACE_NEXT_SIDE = 112,
	LUA_TRACE_LINK_TYPE = 116,
	LUA_TRACE_SIZE = 120,

	LUA_SNAP_FIRST_ENTRY = 0,
	LUA_SNAP_REF = 4,
	LUA_SNAP_MCODE = 6,
	LUA_SNAP_SLOTS = 8,
	LUA_SNAP_ENTRY_COUNT = 10,
	LUA_SNAP_SIZE = 12,

	/* IR references below this are constants. */
	LUA_IR_BIAS = 0x8000,
	LUA_IR_SIZE = 8,
	LUA_IR_TYPE = 4,
	LUA_IR_OP = 5,
	LUA_IR_GUARD = 0x80, /* in the type */
	LUA_IR_LAST_COMPARISON = 9,
};

enum userdata_kind {
	USERDATA_PLAIN,
	USERDATA_FILE,
	USERDATA_LIBRARY,
	USERDATA_BUFFER,
};

/* Bytecodes that keep their numbers, because later ones were added after them. */
enum {
	LUA_OP_ISLE = 2,
	LUA_OP_ISEQV = 4,
	LUA_OP_ISEQP = 10,
	LUA_OP_ISTC = 12, /* and then ISFC */
	LUA_OP_IST = 14,
	LUA_OP_ISF = 15,
	LUA_OP_MOV = 18,
	LUA_OP_UNM = 20,
	LUA_OP_LEN = 21,
	LUA_OP_ADDVN = 22, /* five operators, in three forms */
	LUA_OP_POW = 37,
	LUA_OP_CAT = 38,
	LUA_OP_KSHORT = 41,
	LUA_OP_KNIL = 44,
	LUA_OP_UGET = 45,
	LUA_OP_UCLO = 50,
	LUA_OP_FNEW = 51,
	LUA_OP_GGET = 54,
	LUA_OP_GSET = 55,
	LUA_OP_TGETS = 57,
	LUA_OP_TSETV = 60,
	LUA_OP_TSETM = 63,
	LUA_OP_CALLM = 65,
	LUA_OP_CALL = 66,
	LUA_OP_CALLMT = 67,
	LUA_OP_CALLT = 68,
	LUA_OP_ITERC = 69,
	LUA_OP_ITERN = 70,
	LUA_OP_ISNEXT = 72,
	LUA_OP_RETM = 73,
	LUA_OP_RET = 74, /* and then RET0 and RET1 */
	LUA_OP_FORI = 77,
	LUA_OP_FORL = 79, /* and then IFORL, which takes its place while the compiler is off */
	LUA_OP_JFORL = 81,
	LUA_OP_JITERL = 84,
	LUA_OP_JMP = 88,
};

/* From lua_layout.op_header. */
enum {
	LUA_OP_IFUNCF = 1,
	LUA_OP_JFUNCF,
	LUA_OP_FUNCV,
	LUA_OP_IFUNCV,
	LUA_OP_JFUNCV,
	LUA_OP_FUNCC,
	LUA_OP_FUNCCW,
	LUA_HEADER_OPS,
};

#define LUA_OPS_MIN 97

/* LUA_THREAD_STATUS of a coroutine that waits to be resumed. */
#define LUA_STATUS_YIELDED 1

/* LUA_FUNC_ID. Higher numbers are builtins. */
#define LUA_ID_LUA 0
#define LUA_ID_C   1

static inline enum lua_type lua_type_of(__u64 value)
{
	__u64 tag = ~value >> LUA_ADDRESS_BITS;

	return tag < LUA_NUMBER ? (enum lua_type)tag : LUA_NUMBER;
}

/* Some builds, and all for arm64, keep integers apart from other numbers, in the low 32 bits. */
static inline int lua_is_integer(__u64 value)
{
	return ~value >> LUA_ADDRESS_BITS == LUA_NUMBER;
}

#endif
