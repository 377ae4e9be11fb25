/* SPDX-License-Identifier: GPL-2.0 */
/* Finds a value by a path such as package.loaded["resty.core"].version. No Lua code is run. */
#ifndef LUAJIT_DEBUGGER_LOOKUP_H
#define LUAJIT_DEBUGGER_LOOKUP_H

#include "luajit/debugger/object.h"

/* *@slot is where the value is, or 0 for _G and the registry themselves. */
int lookup_path(const struct vm *vm, const char *path, u64 *value, u64 *slot);

#endif
