/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A Lua function has no name of its own. As in debug.traceback(), it takes that of the variable or
 * field that its caller fetched it from, or that of the metamethod that it serves as.
 */
#ifndef LUAJIT_DEBUGGER_CALLEE_H
#define LUAJIT_DEBUGGER_CALLEE_H

#include "luajit/debugger/naming.h"

struct callee {
	const char *kind; /* as debug.getinfo()'s "namewhat", or NULL if there is no name */
	struct lua_text name;
};

/* Names the frame that @walk has just given. */
struct callee callee_of(struct naming *naming, const struct lua_walk *walk);

#endif
