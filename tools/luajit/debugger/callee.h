/* SPDX-License-Identifier: GPL-2.0 */
/* Puts into words the name that lua_code.h finds for a frame. */
#ifndef LUAJIT_DEBUGGER_CALLEE_H
#define LUAJIT_DEBUGGER_CALLEE_H

#include "luajit/debugger/object.h"

struct callee {
	const char *kind; /* as debug.getinfo()'s "namewhat", or NULL if there is no name */
	struct lua_text name;
};

/* Names the frame that @walk has just given. */
struct callee callee_of(const struct vm *vm, const struct lua_walk *walk);

#endif
