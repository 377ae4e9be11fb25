// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "base/error.h"
#include "luajit/debugger/bytecode.h"
#include "luajit/debugger/lookup.h"
#include "luajit/debugger/query.h"
#include "luajit/debugger/thread.h"

/* A pause can fall while an object is half made. One that is still broken after this is so. */
#define HEAP_TRIES	 3
#define HEX_DIGITS	 "0123456789abcdefABCDEF"
#define BARE_ADDRESS_MIN 8

bool query_is_pointer(const char *word)
{
	return *word == '(' || *word == '&' || !strncmp(word, "0x", 2);
}

/* An address may lack its 0x, but "db" and "feed" are names. */
bool query_is_path(const char *word)
{
	size_t digits = strspn(word, HEX_DIGITS);

	return lua_is_letter(*word) && (word[digits] || digits < BARE_ADDRESS_MIN);
}

/* Returns what follows the cast, or NULL if it is not one. */
static const char *parse_cast(const char *word, struct pointer *pointer)
{
	size_t len = strcspn(++word, " *)");
	struct lua_text name = lua_format("%.*s", (int)len, word);

	word += len + strspn(word + len, " *");
	if (*word++ != ')')
		return NULL;
	word += strspn(word, " ");
	pointer->is_slot = !strcmp(name.text, "TValue");
	for (int type = LUA_STRING; type <= LUA_USERDATA; type++)
		if (!strcmp(name.text, lua_types[type].cast))
			pointer->type = type;
	if (pointer->type != LUA_NIL ||
	    word_index("TValue GCobj BCIns void global_State", name.text) >= 0)
		return word;
	return NULL;
}

int query_pointer(struct query *query, const char *word, struct pointer *pointer)
{
	const char *rest = word;
	size_t digits;

	*pointer = (struct pointer){ 0 };
	if (*word == '(')
		rest = parse_cast(word, pointer);
	if (rest && *rest == '&') {
		pointer->address = exports_find(query->naming.exports, rest + 1);
		if (!pointer->address)
			return fail("%s has no symbol '%s'; if it is stripped, give the address",
				    query->target->name, rest + 1);
		return 0;
	}
	if (rest && !strncmp(rest, "0x", 2))
		rest += 2;
	digits = rest ? strspn(rest, HEX_DIGITS) : 0;
	if (!digits || digits > 16 || rest[digits])
		return fail_usage(
			"'%s' is not an address; write 0x7f12, '(GCtab*)0x7f12' or '&symbol'",
			word);
	pointer->address = strtoull(rest, NULL, 16);
	return 0;
}

/* A slot that holds 0 can pass for the start of an object, so look a little further. */
static bool is_whole_object(const struct vm *vm, u64 address, enum lua_type type)
{
	u64 next = vm_peek(vm, address + LUA_OBJ_NEXT, 8);
	bool faulted = vm->target->faulted, whole;

	if (type == LUA_NIL || object_type(vm, address) != type ||
	    (next && object_type(vm, next) == LUA_NIL))
		return false;
	whole = object_size(vm, address, type) <= vm->target->size && !vm->target->faulted;
	vm->target->faulted = faulted;
	return whole;
}

/* Lua's "%p" gives the payload of a userdata or a cdata, and the start of any other object. */
static u64 guess_object(const struct vm *vm, u64 address)
{
	if (is_whole_object(vm, address, object_type(vm, address)))
		return address;
	if (is_whole_object(vm, address - LUA_USERDATA_DATA, LUA_USERDATA))
		return address - LUA_USERDATA_DATA;
	return is_whole_object(vm, address - LUA_CDATA_DATA, LUA_CDATA) ? address - LUA_CDATA_DATA :
									  0;
}

static int value_at(struct query *query, const char *word, u64 *value, u64 *slot)
{
	const struct vm *vm = query->vm;
	struct pointer pointer;
	u64 object;
	int err = query_pointer(query, word, &pointer);

	if (err)
		return err;
	*slot = 0;
	if (!target_need(query->target, pointer.address, LUA_SLOT))
		return target_check(query->target);
	if (pointer.type != LUA_NIL) {
		*value = lua_value_of(pointer.type, pointer.address);
	} else {
		object = pointer.is_slot ? 0 : guess_object(vm, pointer.address);
		*slot = object ? 0 : pointer.address;
		*value = object ? lua_value_of(object_type(vm, object), object) : vm_u64(vm, *slot);
	}
	return 0;
}

int query_value(struct query *query, const char *word, u64 *value, u64 *slot)
{
	const struct vm *vm = query->vm;
	enum lua_type type;
	int err = query_is_path(word) ? lookup_path(vm, word, value, slot) :
					value_at(query, word, value, slot);

	if (err)
		return err;
	type = lua_type_of(*value);
	if (*slot % LUA_SLOT)
		return fail("%s is not aligned as a value is; check the address", word);
	if (lua_is_object_type(type) && object_type(vm, *value & LUA_ADDRESS_MASK) != type)
		return fail(
			"there is no %s at 0x%llx; it may have been collected, so look it up again",
			lua_types[type].name, *value & LUA_ADDRESS_MASK);
	return 0;
}

int query_object(struct query *query, const char *word, enum lua_type type, u64 *object)
{
	u64 value = 0, slot;
	int err = query_value(query, word, &value, &slot);

	*object = value & LUA_ADDRESS_MASK;
	if (!err && lua_type_of(value) != type)
		return fail("%s is not a %s; 'iotracectl lua val' shows what it is", word,
			    lua_types[type].name);
	return err;
}

int query_any_object(struct query *query, const char *word, u64 *object)
{
	u64 value = 0, slot;
	int err = query_value(query, word, &value, &slot);

	*object = value & LUA_ADDRESS_MASK;
	if (!err && !lua_is_object_type(lua_type_of(value)))
		return fail("%s is no object; 'iotracectl lua val' shows what it is", word);
	return err;
}

void query_choose(struct query *query, const struct vm *vm)
{
	if (vm == query->vm)
		return;
	naming_deinit(&query->naming);
	query->naming = (struct naming){ .vm = vm, .exports = query->naming.exports };
	query->vm = vm;
}

int query_thread(struct query *query, const char *word, u64 *thread)
{
	int err;

	if (!word || !strcmp(word, "L")) {
		*thread = vm_running(query->vm) ?: query->vm->main;
		return 0;
	}
	err = query_object(query, word, LUA_THREAD, thread);
	for (size_t i = 0; !err && i < query->vms->count; i++) {
		if (thread_belongs(&query->vms->items[i], *thread)) {
			query_choose(query, &query->vms->items[i]);
			return 0;
		}
	}
	return err ?: fail("thread %s is in no VM; 'iotracectl lua threads' lists them", word);
}

void query_copy_heap(struct query *query)
{
	target_copy_and_resume(query->target, query->vm->main);
}

int query_heap_result(struct query *query, int err)
{
	if (err)
		query->tries = HEAP_TRIES;
	return err;
}
