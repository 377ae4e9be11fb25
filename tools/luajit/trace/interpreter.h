/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the handlers of LuaJIT's interpreter in a file, with no symbols and no running VM. */
#ifndef LUAJIT_TRACE_INTERPRETER_H
#define LUAJIT_TRACE_INTERPRETER_H

#include "elf/file.h"
#include "luajit/trace/cpu.h"

struct interpreter_site {
	u64 offset; /* in the file */
	enum iotrace_lua_event event;
};

/*
 * Returns 1 with the sites, 0 if the file has no interpreter, or an error, also if it has one whose
 * handlers do not begin just as those of a known GC64 build do. The sites are INTERPRETER_ENDS ends,
 * whose events are all IOTRACE_LUA_NONE unless all were found, and then interpreter_cpu.count handlers.
 */
int interpreter_find(const struct elf_file *file, struct interpreter_site sites[INTERPRETER_SITES]);

#endif
