// SPDX-License-Identifier: GPL-2.0
#include "luajit/debugger/proto.h"

#define CODE_MAX	(1 << 26)
#define BUILTIN_LINE	UINT32_MAX /* the first line of a library function written in Lua */
#define LISTED_NAME_MAX 40

u64 proto_at(const struct vm *vm, u64 pc)
{
	struct lua_walk reader = vm_reader(vm);
	u64 proto = lua_proto_of(&reader, pc, CODE_MAX);

	/* A user's @pc can be anywhere, and one byte in 256 looks like a prototype's type. */
	if (!proto || pc - proto >= vm_peek(vm, proto + LUA_PROTO_SIZE, 4) ||
	    object_type(vm, vm_peek(vm, proto + LUA_PROTO_CHUNK, 8)) != LUA_STRING)
		return 0;
	return proto;
}

u32 proto_position(u64 proto, u64 pc)
{
	return (pc - proto - LUA_PROTO_CODE) / LUA_INS;
}

u32 proto_line(const struct vm *vm, u64 proto, u64 pc)
{
	struct lua_walk reader = vm_reader(vm);

	return lua_line_of(&reader, proto, lua_proto_has(&reader, proto, pc) ? pc : 0);
}

u32 proto_last_line(const struct vm *vm, u64 proto)
{
	return proto_line(vm, proto, 0) + vm_u32(vm, proto + LUA_PROTO_LINE_COUNT);
}

static struct lua_text chunk_name(const struct vm *vm, u64 proto)
{
	return string_text(vm, vm_u64(vm, proto + LUA_PROTO_CHUNK));
}

static bool is_builtin(const struct vm *vm, u64 proto)
{
	return vm_u32(vm, proto + LUA_PROTO_FIRST_LINE) == BUILTIN_LINE;
}

struct lua_text proto_file(const struct vm *vm, u64 proto)
{
	struct lua_text name = chunk_name(vm, proto);
	int shown = (int)min_u64(strcspn(name.text, "\r\n"), LISTED_NAME_MAX);

	if (is_builtin(vm, proto))
		return lua_format("builtin:%s", name.text);
	if (name.text[0] == '@' || name.text[0] == '=')
		return lua_format("%s", name.text + 1);
	return lua_format("[string \"%.*s%s\"]", shown, name.text, name.text[shown] ? "..." : "");
}

struct lua_text proto_place(const struct vm *vm, u64 proto, u64 pc)
{
	if (is_builtin(vm, proto))
		return proto_file(vm, proto);
	return lua_format("%s:%u", proto_file(vm, proto).text, proto_line(vm, proto, pc));
}

struct lua_text proto_listed_place(const struct vm *vm, u64 proto, u64 pc)
{
	struct lua_text name = chunk_name(vm, proto);
	u32 line = proto_line(vm, proto, pc);

	if (is_builtin(vm, proto))
		return proto_file(vm, proto);
	if (name.text[0] == '@')
		return lua_format("%s:%u", basename(name.text + 1), line);
	if (strlen(name.text) > LISTED_NAME_MAX)
		return lua_format("%s:%u", pointer_text(proto).text, line);
	if (name.text[0] == '=')
		return lua_format("%s:%u", name.text + 1, line);
	return lua_format("\"%s\":%u", name.text, line);
}

struct lua_text name_text(const struct vm *vm, struct lua_name name)
{
	struct lua_walk reader = vm_reader(vm);
	const char *text;

	name = lua_name_resolve(&reader, name);
	name.length = min_u64(name.length, sizeof(struct lua_text));
	text = name.word ?: (const char *)target_at(vm->target, name.at, name.length);
	return lua_format("%.*s", text ? (int)name.length : 0, text ?: "");
}

struct lua_text proto_upvalue_name(const struct vm *vm, u64 proto, unsigned int index)
{
	struct lua_walk reader = vm_reader(vm);

	return name_text(vm, lua_upvalue_name(&reader, proto, index));
}

struct lua_text proto_local_name(const struct vm *vm, u64 proto, u64 pc, u64 slot)
{
	struct lua_walk reader = vm_reader(vm);

	return name_text(vm, lua_local_name(&reader, proto, pc, slot));
}
