// SPDX-License-Identifier: GPL-2.0
#include "luajit/debugger/callee.h"
#include "luajit/debugger/proto.h"

struct callee callee_of(const struct vm *vm, const struct lua_walk *walk)
{
	static const char *const kinds[] = {
		[LUA_NAME_LOCAL] = "local",   [LUA_NAME_UPVALUE] = "upvalue",
		[LUA_NAME_GLOBAL] = "global", [LUA_NAME_FIELD] = "field",
		[LUA_NAME_METHOD] = "method", [LUA_NAME_METAMETHOD] = "metamethod",
	};
	struct lua_walk ahead = *walk;
	struct lua_frame caller;
	struct lua_name name;
	struct lua_text text;

	if (lua_walk_next(&ahead, &caller) <= 0 || !caller.pc)
		return (struct callee){ 0 };
	name = lua_callee_name(walk, caller.proto, caller.pc);
	text = name_text(vm, name);
	return (struct callee){ *text.text ? kinds[name.kind] : NULL, text };
}
