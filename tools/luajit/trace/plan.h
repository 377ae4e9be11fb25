/* SPDX-License-Identifier: GPL-2.0 */
/* Works out what --lua-func asks for: which functions, and whose interpreter to probe. */
#ifndef LUAJIT_TRACE_PLAN_H
#define LUAJIT_TRACE_PLAN_H

#include "kernel/module.h"
#include "luajit/trace/interpreter.h"
#include "probe/armed.h"
#include "probe/targets.h"

struct lua_pattern {
	const char *typed;
	char *file;	  /* a glob, or the end of a path; it owns the name too */
	const char *name; /* a glob, or NULL */
	u32 line;
	u64 line_bit; /* in a hit's IOTRACE_LUA_LINES, or 0 */
	bool any_line;
	bool seen;
};

struct lua_library {
	const struct elf_file *file;
	struct interpreter_site sites[INTERPRETER_SITES];
};

/* Zeroed, it is empty. */
struct lua_plan {
	struct lua_pattern *patterns;
	size_t nr_patterns;
	struct targets targets;
	struct lua_library *libraries;
	size_t nr_libraries;
};

/* Each of @typed is FILE:LINE, FILE:NAME, FILE:*, NAME or *, and may end in @LIBRARY. Always deinit it. */
int lua_plan_init(struct lua_plan *plan, const struct strings *typed, const u32 *pids,
		  size_t nr_pids, const char *command);
void lua_plan_deinit(struct lua_plan *plan);

/* Has the module say which lines a function holds, and if it can, leave out those with none. */
void lua_plan_narrow(struct lua_plan *plan, struct trace_request *request);
/* Whether the returns of C functions and builtins, and the catching of errors, will all be seen. */
bool lua_plan_sees_ends(const struct lua_plan *plan, const struct module *module);
int lua_plan_arm(const struct lua_plan *plan, struct armed *armed, bool with_stacks);

#endif
