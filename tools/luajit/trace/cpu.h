/* SPDX-License-Identifier: GPL-2.0 */
/* The machine code by which LuaJIT's interpreter is known. arch/ supplies it. */
#ifndef LUAJIT_TRACE_CPU_H
#define LUAJIT_TRACE_CPU_H

#include <linux/iotrace_probe.h>

#include "base/base.h"

#define INTERPRETER_HANDLERS 8 /* at most */
#define INTERPRETER_ENDS     5
#define INTERPRETER_SITES    (INTERPRETER_ENDS + INTERPRETER_HANDLERS)

struct interpreter_handler {
	bool in_header; /* op counts from FUNCF */
	u8 op;
	enum iotrace_lua_event event;
	const char *code; /* what it must begin with */
	u8 size;
	u8 skip; /* how far into that the site is */
};

/* A place where a function that is not Lua's ends. No table has it, so only its code tells it. */
struct interpreter_end {
	enum iotrace_lua_event event;
	const char *code; /* which the interpreter must have just once */
	u8 size;
	u8 skip; /* how far from its start the site is */
};

struct interpreter_cpu {
	u8 dispatch[4];		   /* the jump in which most handlers end */
	u8 jumps_min;		   /* how many of those from NOT to RET do */
	u32 landing, landing_mask; /* the mark of a jump's target, with which one may begin */
	size_t count;
	struct interpreter_handler handlers[INTERPRETER_HANDLERS];
	struct interpreter_end ends[INTERPRETER_ENDS];
};

extern const struct interpreter_cpu interpreter_cpu;

#endif
