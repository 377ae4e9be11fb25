// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "base/error.h"
#include "luajit/debugger/lookup.h"
#include "luajit/debugger/proto.h"

/* LuaJIT's own limit on a chain of __index tables. */
#define INDEX_CHAIN_MAX 100

struct key {
	enum lua_type type; /* a string, a number or a boolean */
	struct lua_text string;
	double number;
};

/* Each of these returns what follows the key, or NULL. */
static const char *take_string(const char *at, size_t len, struct key *key)
{
	*key = (struct key){ .type = LUA_STRING, .string = lua_format("%.*s", (int)len, at) };
	return len < sizeof(key->string.text) ? at + len : NULL;
}

static const char *take_name(const char *at, struct key *key)
{
	return lua_name_length(at) ? take_string(at, lua_name_length(at), key) : NULL;
}

static const char *take_literal(const char *at, struct key *key)
{
	char *end;

	if (*at == '"' || *at == '\'') {
		end = strchr(at + 1, *at);
		return end && take_string(at + 1, end - at - 1, key) ? end + 1 : NULL;
	}
	if (lua_name_length(at)) {
		at = take_name(at, key);
		key->type = strcmp(key->string.text, "true") ? LUA_FALSE : LUA_TRUE;
		return key->type == LUA_TRUE || !strcmp(key->string.text, "false") ? at : NULL;
	}
	*key = (struct key){ .type = LUA_NUMBER, .number = strtod(at, &end) };
	return end == at ? NULL : end;
}

static const char *take_step(const char *at, struct key *key)
{
	if (*at == '.')
		return take_name(at + 1, key);
	at = *at == '[' ? take_literal(at + 1, key) : NULL;
	return at && *at == ']' ? at + 1 : NULL;
}

static u64 raw_slot(const struct vm *vm, u64 table, const struct key *key)
{
	struct table_cursor cursor;

	if (key->type == LUA_STRING)
		return table_slot(vm, table, key->string.text);
	for (cursor = table_open(vm, table); table_next(&cursor);)
		if (lua_type_of(cursor.key) == key->type &&
		    (key->type != LUA_NUMBER || lua_number_of(cursor.key) == key->number))
			return cursor.slot;
	return 0;
}

/* Sets *@is_computed if Lua would have called a function to find the value. */
static u64 field_slot(const struct vm *vm, u64 table, const struct key *key, bool *is_computed)
{
	for (int i = 0; table && i < INDEX_CHAIN_MAX; i++) {
		u64 slot = raw_slot(vm, table, key), metatable = vm_u64(vm, table + LUA_TABLE_META);

		if (slot)
			return slot;
		*is_computed = table_object(vm, metatable, "__index", LUA_FUNCTION);
		table = table_object(vm, metatable, "__index", LUA_TABLE);
	}
	return 0;
}

static u64 upvalue_slot(const struct vm *vm, u64 function, const struct key *key)
{
	u64 proto = key->type == LUA_STRING ? function_proto(vm, function) : 0;

	for (u64 i = 0; proto && i < vm_u8(vm, function + LUA_FUNC_UPVALUE_COUNT); i++)
		if (!strcmp(proto_upvalue_name(vm, proto, i).text, key->string.text))
			return vm_u64(vm, vm_u64(vm, function + LUA_FUNC_UPVALUES + 8 * i) +
						  LUA_UPVALUE_SLOT);
	return 0;
}

/* @holder and @step are the path so far and what leads on from there, for messages. */
static int step_into(const struct vm *vm, u64 value, const struct key *key, const char *holder,
		     const char *step, u64 *slot)
{
	enum lua_type type = lua_type_of(value);
	u64 object = value & LUA_ADDRESS_MASK;
	bool is_computed = false;

	if (type == LUA_FUNCTION) {
		*slot = upvalue_slot(vm, object, key);
		return *slot ? 0 :
			       fail("function %s has no upvalue %s; 'iotracectl lua uv' lists them",
				    holder, step);
	}
	if (type != LUA_TABLE)
		return fail("%s is of type %s, which has no fields; end the path there", holder,
			    lua_types[type].name);
	*slot = field_slot(vm, object, key, &is_computed);
	if (*slot)
		return 0;
	return fail("%s has no field %s%s; 'iotracectl lua val 0x%llx' lists its keys", holder,
		    step, is_computed ? ", and its __index function cannot be run" : "", object);
}

static bool is_path(const char *at)
{
	struct key key;

	for (at = take_name(at, &key); at && *at;)
		at = take_step(at, &key);
	return at;
}

int lookup_path(const struct vm *vm, const char *path, u64 *value, u64 *slot)
{
	u64 globals = vm_u64(vm, vm->main + LUA_THREAD_ENV);
	const char *at = path, *next;
	struct key key;

	if (!is_path(path))
		return fail_usage(
			"'%s' is not an address or a path; write 0x7f12, a.b[1] or 'a[\"b.c\"]'",
			path);
	*value = lua_value_of(LUA_TABLE, globals);
	*slot = 0;
	next = take_name(path, &key);
	if (!strcmp(key.string.text, "registry")) {
		*value = lua_value_of(LUA_TABLE, vm_registry(vm));
		at = next;
	} else if (!strcmp(key.string.text, "_G")) {
		at = next;
	}
	for (; at && *at; at = next) {
		struct lua_text holder = lua_format("%.*s", (int)(at - path), path);
		const char *step = at + (*at == '.');
		int err;

		next = at == path ? next : take_step(at, &key);
		err = step_into(vm, *value, &key, at == path ? "_G" : holder.text,
				lua_format("%.*s", (int)(next - step), step).text, slot);
		if (err)
			return err;
		*value = vm_u64(vm, *slot);
	}
	return 0;
}
