/* SPDX-License-Identifier: GPL-2.0 */
/* The breakpoint commands of openresty-gdb-utils. Each runs the subcommand that does its work. */
#ifndef CMD_LUA_BREAKPOINTS_H
#define CMD_LUA_BREAKPOINTS_H

#include "cmd/options.h"

bool lua_is_breakpoint_command(const char *name);
/* @options are those of 'lua', and their first word is such a command. */
int lua_breakpoint_run(const struct options *options);

#endif
