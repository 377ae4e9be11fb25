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

/* Names are stored at the end of the prototype. Returns those from @field on, or NULL. */
static const char *names_from(const struct vm *vm, u64 proto, int field, const char **end)
{
	u64 start = vm_u64(vm, proto + field);
	u64 size = proto + vm_u32(vm, proto + LUA_PROTO_SIZE) - start;
	const char *names = start ? (const char *)target_need(vm->target, start, size) : NULL;

	*end = names ? names + size : NULL;
	return names;
}

static struct lua_text take_name(const char **at, const char *end)
{
	const char *name = *at;
	size_t len = strnlen(name, end - name);

	*at += min_u64(len + 1, end - name);
	return lua_format("%.*s", (int)min_u64(len, sizeof(struct lua_text)), name);
}

struct lua_text proto_upvalue_name(const struct vm *vm, u64 proto, unsigned int index)
{
	const char *end, *at = names_from(vm, proto, LUA_PROTO_UPVALUE_NAMES, &end);
	struct lua_text name = { "" };

	for (unsigned int i = 0; at && i <= index && i < PROTO_SLOTS_MAX; i++)
		name = take_name(&at, end);
	return name;
}

void locals_open(struct locals *locals, const struct vm *vm, u64 proto, u64 pc)
{
	*locals = (struct locals){ .position = proto_position(proto, pc) };
	locals->at = names_from(vm, proto, LUA_PROTO_LOCALS, &locals->end);
}

static u32 take_uleb128(struct locals *locals)
{
	u32 value = 0;

	for (int shift = 0; shift < 32 && locals->at < locals->end; shift += 7) {
		u8 byte = *locals->at++;

		value |= (u32)(byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return value;
}

/* Each entry is a name, or a number for one of a loop's own, and then the range of its scope. */
bool locals_next(struct locals *locals)
{
	static const char *const hidden[] = { "index",	   "limit", "step",
					      "generator", "state", "control" };

	while (locals->at != locals->end && *locals->at && locals->count < PROTO_SLOTS_MAX) {
		u8 first = *locals->at;

		if (first <= ARRAY_SIZE(hidden)) {
			locals->name = lua_format("(for %s)", hidden[first - 1]);
			locals->at++;
		} else {
			locals->name = take_name(&locals->at, locals->end);
		}
		locals->scope_start += take_uleb128(locals);
		if (locals->scope_start > locals->position)
			break;
		if (locals->position - locals->scope_start < take_uleb128(locals)) {
			locals->count++;
			return true;
		}
	}
	locals->at = locals->end;
	return false;
}

struct lua_text proto_local_name(const struct vm *vm, u64 proto, u64 pc, u64 slot)
{
	struct locals locals;

	for (locals_open(&locals, vm, proto, pc); locals_next(&locals);)
		if (locals.count - 1 == slot)
			return locals.name;
	return (struct lua_text){ "" };
}
