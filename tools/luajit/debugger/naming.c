// SPDX-License-Identifier: GPL-2.0
#include "base/table.h"
#include "luajit/debugger/naming.h"
#include "luajit/debugger/proto.h"

/* A larger table is data, not a library. */
#define LIBRARY_SLOTS_MAX  4096
#define SEARCHED_SLOTS_MAX 200000

/* A stripped program's C functions have no symbols, but Lua code must reach them by some name. */
struct library_name {
	u64 key;	   /* a builtin's number, or the address of a C function */
	unsigned int rank; /* lower is better */
	char name[96];
	UT_hash_handle hh;
};

static u64 code_of(const struct vm *vm, u64 function)
{
	u64 id = vm_peek(vm, function + LUA_FUNC_ID, 1);

	return id == LUA_ID_C ? vm_peek(vm, function + LUA_FUNC_C, 8) : id;
}

static void add_name(struct naming *naming, u64 code, const char *name, unsigned int rank)
{
	struct library_name *entry = table_find(naming->libraries, code);

	if (!entry) {
		entry = calloc(1, sizeof(*entry));
		if (!entry)
			return;
		entry->key = code;
		if (!table_add(naming->libraries, entry)) {
			free(entry);
			return;
		}
	} else if (entry->rank <= rank) {
		return;
	}
	entry->rank = rank;
	*stpncpy(entry->name, name, sizeof(entry->name) - 1) = '\0';
}

struct search {
	struct naming *naming;
	u64 budget;
};

/* NOLINTNEXTLINE(misc-no-recursion): @depth bounds it. */
static void add_library(struct search *search, u64 table, const char *prefix, unsigned int rank,
			unsigned int depth)
{
	const struct vm *vm = search->naming->vm;
	u64 slots = vm_peek(vm, table + LUA_TABLE_NODE_MASK, 4) +
		    vm_peek(vm, table + LUA_TABLE_ARRAY_LEN, 4) + 1;
	struct table_cursor cursor;

	if (object_type(vm, table) != LUA_TABLE ||
	    slots > min_u64(LIBRARY_SLOTS_MAX, search->budget))
		return;
	search->budget -= slots;
	for (cursor = table_open(vm, table); table_next(&cursor);) {
		enum lua_type type = lua_type_of(cursor.value);
		u64 object = cursor.value & LUA_ADDRESS_MASK;
		struct lua_text key = { "" };

		if (type == LUA_FUNCTION ? !code_of(vm, object) : type != LUA_TABLE || !depth)
			continue;
		if (lua_type_of(cursor.key) == LUA_STRING)
			key = string_text(vm, cursor.key & LUA_ADDRESS_MASK);
		if (type == LUA_FUNCTION && *key.text)
			add_name(search->naming, code_of(vm, object),
				 lua_format("%s%s", prefix, key.text).text, rank);
		else if (!*key.text || !strcmp(key.text, "_G") || !strcmp(key.text, "__index"))
			add_library(search, object, prefix, rank + 1, depth - !!depth);
		else
			add_library(search, object, lua_format("%s%s.", prefix, key.text).text,
				    rank + 2, depth - !!depth);
	}
}

static void load_libraries(struct naming *naming)
{
	struct search search = { naming, SEARCHED_SLOTS_MAX };
	const struct vm *vm = naming->vm;
	u64 loaded = vm_modules(vm);

	add_library(&search, loaded, "", 0, 1);
	add_library(&search, object_root(vm, LUA_ROOT_METATABLES + LUA_CDATA, LUA_TABLE),
		    "ffi.meta.", 2, 0);
	add_library(&search, table_object(vm, vm_registry(vm), "FILE*", LUA_TABLE), "io.method.", 2,
		    0);
	add_library(&search, loaded, "", 10, 2);
	/* The methods of a C module's objects are in metatables here. */
	add_library(&search, vm_registry(vm), "", 20, 2);
}

static const char *library_name(struct naming *naming, u64 code)
{
	struct library_name *entry;

	if (!naming->has_libraries)
		load_libraries(naming);
	naming->has_libraries = true;
	entry = table_find(naming->libraries, code);
	return entry ? entry->name : NULL;
}

void naming_deinit(struct naming *naming)
{
	table_clear(naming->libraries, free);
	vmdef_deinit(&naming->vmdef);
}

const struct vmdef *naming_vmdef(struct naming *naming)
{
	if (!naming->has_vmdef)
		vmdef_init(&naming->vmdef, naming->vm);
	naming->has_vmdef = true;
	return &naming->vmdef;
}

const struct op *naming_op(struct naming *naming, u8 number)
{
	if (!*naming->ops[number].name)
		naming->ops[number] = op_describe(naming->vm, naming_vmdef(naming), number);
	return &naming->ops[number];
}

struct lua_text naming_code(struct naming *naming, u64 address)
{
	const char *name = exports_name(naming->exports, address);
	struct lua_text place;

	if (name)
		return lua_format("%s", name);
	exports_place(naming->exports, address, place.text, sizeof(place.text));
	return place;
}

struct lua_text naming_function(struct naming *naming, u64 function)
{
	const struct vm *vm = naming->vm;
	u8 id = vm_u8(vm, function + LUA_FUNC_ID);
	u64 code = code_of(vm, function);
	const char *name;

	if (id == LUA_ID_LUA)
		return proto_place(vm, function_proto(vm, function), 0);
	if (id == LUA_ID_C)
		name = exports_name(naming->exports, code);
	else
		name = vmdef_name(naming_vmdef(naming), VMDEF_BUILTINS, id);
	name = name ?: library_name(naming, code);
	if (name)
		return lua_format("%s", name);
	return id == LUA_ID_C ? naming_code(naming, code) : lua_format("builtin#%u", id);
}
