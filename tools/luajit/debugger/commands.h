/* SPDX-License-Identifier: GPL-2.0 */
/* The debugger's commands, such as 'bt'. Each prints to standard output. */
#ifndef LUAJIT_DEBUGGER_COMMANDS_H
#define LUAJIT_DEBUGGER_COMMANDS_H

#include "base/text.h"

#define LUA_COMMAND_ARGS_MAX 2

struct lua_spec {
	const struct strings *words; /* the command, its arguments, and perhaps vm=NUMBER */
	u32 process;		     /* or 0 */
	const char *core;	     /* or NULL */
	bool is_json;
};

int lua_command_run(const struct lua_spec *spec);
/* NULL after the last. */
const char *lua_command_name(size_t index);

#endif
