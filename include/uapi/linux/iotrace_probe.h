/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * Probes in user programs. To the module, a USDT site and a function's entry or
 * exit are one thing: a file, an offset in it, and a list of values to fetch.
 */
#ifndef _UAPI_LINUX_IOTRACE_PROBE_H
#define _UAPI_LINUX_IOTRACE_PROBE_H

#include <linux/types.h>

#define IOTRACE_MAX_VALUES  16	 /* of one site */
#define IOTRACE_STRING_SIZE 1024 /* with its NUL; a longer one is cut */

/* From IOTRACE_REG_CPU up, the numbers are the processor's: those of its DWARF. */
enum iotrace_reg {
	IOTRACE_REG_NONE,   /* reads as 0 */
	IOTRACE_REG_SITE,   /* the address of the probed instruction */
	IOTRACE_REG_FLAGS,  /* the condition codes */
	IOTRACE_REG_THREAD, /* the thread pointer */
	IOTRACE_REG_STACK,  /* the stack pointer, plus IOTRACE_SIGNAL_STACK on that stack */
	/*
	 * Only as a base. It changes whenever a hit of any thread of the process is lost or filtered
	 * out, and now and then for another process's. A GAP tells only of its own thread.
	 */
	IOTRACE_REG_MISSED,
	IOTRACE_REG_RANDOM, /* only as a base: the address that the process was given as AT_RANDOM */

	IOTRACE_REG_CPU = 16,
	/*
	 * Only as a base. Add twice the number of a vector register for its first 8 bytes, and 1 more
	 * for its next. On x86-64, the x87 registers follow xmm15, from the top of their stack.
	 */
	IOTRACE_REG_VECTOR = 128,
	IOTRACE_REG_HIGH_VECTOR = 192, /* likewise from xmm16; 0 on a processor that lacks it */
};

#define IOTRACE_SIGNAL_STACK (1ULL << 62)

#define IOTRACE_FETCH_MEMORY	(1U << 0) /* the sum is an address: read size bytes there */
#define IOTRACE_FETCH_THREAD	(1U << 1) /* add the thread pointer to the sum */
#define IOTRACE_FETCH_STRING	(1U << 2) /* the value is the address of a string: read that too */
#define IOTRACE_FETCH_FILE	(1U << 3) /* or it is a descriptor: its file's path is the string */
#define IOTRACE_FETCH_INDEX_U32 (1U << 4) /* the index is its register's low half */
#define IOTRACE_FETCH_INDEX_S32 (1U << 5) /* or that, with its sign */
/*
 * With STRING: it has at most as many bytes as an earlier value of the site says. The bits of
 * LENGTH_AT give that value's place, from 0.
 */
#define IOTRACE_FETCH_COUNTED	      (1U << 6)
#define IOTRACE_FETCH_LENGTH_AT_SHIFT 8
#define IOTRACE_FETCH_LENGTH_AT	      (15U << IOTRACE_FETCH_LENGTH_AT_SHIFT)

/*
 * The sum is base + (index << shift) + offset. The value is the sum's low size
 * bytes, or with IOTRACE_FETCH_MEMORY the bytes that it points to, zero-extended.
 */
struct iotrace_fetch {
	__s64 offset;
	__u8 base;  /* enum iotrace_reg */
	__u8 index; /* enum iotrace_reg */
	__u8 shift; /* 0 to 3 */
	__u8 size;  /* 1, 2, 4 or 8 */
	__u32 flags;
};

/* A site may instead be in LuaJIT's interpreter. */
enum iotrace_lua_event {
	IOTRACE_LUA_NONE,
	IOTRACE_LUA_ENTRY,	  /* IFUNCF, JFUNCF */
	IOTRACE_LUA_VARARG_ENTRY, /* IFUNCV */
	IOTRACE_LUA_RETURN,	  /* RET, RET0, RET1; on arm64 also RETM */
	IOTRACE_LUA_TAIL,	  /* CALLT */
	/*
	 * The rest are places that handlers share, where a function that is not Lua's ends. Their
	 * records have no frames. The first two are written only for a frame that may have made a
	 * tail call, and can come twice for one return, or for a Lua function's.
	 */
	IOTRACE_LUA_C_RETURN,	    /* BC_RET_Z, vm_return */
	IOTRACE_LUA_BUILTIN_RETURN, /* fff_res */
	IOTRACE_LUA_CATCH, /* vm_unwind_c_eh, vm_unwind_ff_eh: all above its height has ended */
};

#endif
