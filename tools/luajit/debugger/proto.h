/* SPDX-License-Identifier: GPL-2.0 */
/* What a prototype says about its source: places, and the names of variables. */
#ifndef LUAJIT_DEBUGGER_PROTO_H
#define LUAJIT_DEBUGGER_PROTO_H

#include "luajit/debugger/object.h"

#define PROTO_SLOTS_MAX 256

/* The prototype whose bytecode holds @pc, or 0. */
u64 proto_at(const struct vm *vm, u64 pc);
/* The number of the bytecode at @pc; the function's header is 0. */
u32 proto_position(u64 proto, u64 pc);
/* With a @pc of 0, the line of the definition. */
u32 proto_line(const struct vm *vm, u64 proto, u64 pc);
u32 proto_last_line(const struct vm *vm, u64 proto);

/* The file's path, or what stands in for one. */
struct lua_text proto_file(const struct vm *vm, u64 proto);
/* FILE:LINE */
struct lua_text proto_place(const struct vm *vm, u64 proto, u64 pc);
/* The short form of that which LuaJIT's listings use. */
struct lua_text proto_listed_place(const struct vm *vm, u64 proto, u64 pc);

/* Empty if there is no name. */
struct lua_text name_text(const struct vm *vm, struct lua_name name);
/* Empty if the code is stripped. */
struct lua_text proto_upvalue_name(const struct vm *vm, u64 proto, unsigned int index);

/* The local variable that is in @slot of the frame at @pc. Empty if there is none. */
struct lua_text proto_local_name(const struct vm *vm, u64 proto, u64 pc, u64 slot);

#endif
