/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the values and locals of a hit into those of the stream. */
#ifndef LUAJIT_TRACE_VALUES_H
#define LUAJIT_TRACE_VALUES_H

#include "luajit/trace/record.h"

/* So that a call's end, with all its arguments and results, stays within ARGS_MAX. */
#define LUA_LOCALS_MAX 16

/* Each returns the end of what it wrote. Take the frames of @items first. */
u8 *lua_put_values(u8 *to, struct lua_items *items, enum arg_role role);
u8 *lua_put_locals(u8 *to, const struct iotrace_rec_lua *rec);

#endif
