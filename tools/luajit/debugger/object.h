/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Values and objects in a VM. As with vm_u64(), what cannot be read comes back empty
 * and is noted as a fault, so a caller checks once, with target_check().
 */
#ifndef LUAJIT_DEBUGGER_OBJECT_H
#define LUAJIT_DEBUGGER_OBJECT_H

#include "luajit/debugger/vm.h"

/* The offsets that only the tool needs. */
enum {
	LUA_TABLE_ABSENT = 10,
	LUA_ABSENT_MODE = 1 << 3,
	LUA_TABLE_INLINE = 11,
	LUA_TABLE_SIZE = 64,

	LUA_UPVALUE_CLOSED = 10,
	LUA_UPVALUE_SIZE = 48,

	LUA_USERDATA_ENV = 16,
	LUA_USERDATA_LEN = 24,

	LUA_BUFFER_END = 8,
	LUA_BUFFER_START = 16,
	LUA_BUFFER_FLAGS = 24,
	LUA_BUFFER_SOURCE = 32,
	LUA_BUFFER_DICTIONARIES = 48,
	LUA_BUFFER_SHARES = 2, /* flags: the memory is its source's, or the VM's */
	LUA_BUFFER_BORROWS = 4,

	LUA_CDATA_TYPE = 10,

	/* The VM's own roots: the names of metamethods, a metatable for each type, and so on. */
	LUA_ROOT_METATABLES = 22,
	LUA_ROOT_INPUT = 36,
	LUA_ROOT_FINALIZERS = 38,
};

struct lua_type_names {
	const char *name;	  /* "table" */
	const char *abbreviation; /* "tab", as LuaJIT and the gdb toolkit have it */
	const char *cast;	  /* "GCtab" */
};

extern const struct lua_type_names lua_types[LUA_TYPES];

static inline bool lua_is_object_type(enum lua_type type)
{
	return type >= LUA_STRING && type <= LUA_USERDATA;
}

static inline u64 lua_value_of(enum lua_type type, u64 address)
{
	return ~(u64)type << LUA_ADDRESS_BITS | (address & LUA_ADDRESS_MASK);
}

double lua_number_of(u64 value);
u64 lua_value_of_number(double number);
u64 lua_light_pointer(const struct vm *vm, u64 value);

/* The type of the object at @address, or LUA_NIL if it does not look like one. Never a fault. */
enum lua_type object_type(const struct vm *vm, u64 address);
/* What the collector counts for the object and all that it alone owns. */
u64 object_size(const struct vm *vm, u64 address, enum lua_type type);
/* The address of the field with its environment, or 0 if its type has none. */
u64 object_env(u64 address, enum lua_type type);
/* The object in one of the VM's own roots, if it has this type, or 0. */
u64 object_root(const struct vm *vm, unsigned int index, enum lua_type type);

/* The prototype of a Lua function; 0 for another. */
u64 function_proto(const struct vm *vm, u64 function);

/* Text of a bounded length, returned by value. */
struct lua_text {
	char text[512];
};

struct lua_text lua_format(const char *format, ...) __printf(1, 2);
/* As Lua's "%p" writes it: in whole bytes, and at least four. */
struct lua_text pointer_text(u64 pointer);

/* Never NULL. The bytes may hold NULs, and may not end in one. */
const char *string_bytes(const struct vm *vm, u64 string, u32 *len);
struct lua_text string_text(const struct vm *vm, u64 string);

struct table_cursor {
	const u8 *array, *nodes;
	u64 array_at, nodes_at;
	u64 array_len, node_count, next;

	/* Set by table_next(). */
	u64 key, value;
	u64 slot; /* the address of the value */
};

struct table_cursor table_open(const struct vm *vm, u64 table);
/* Moves to the next entry that is not nil. */
bool table_next(struct table_cursor *cursor);
u64 table_count(const struct vm *vm, u64 table);
/* The slot of the value with this string as its key, or 0. */
u64 table_slot(const struct vm *vm, u64 table, const char *key);
/* The object in that field, if it has this type, or 0. @table may be 0. */
u64 table_object(const struct vm *vm, u64 table, const char *key, enum lua_type type);

u64 vm_registry(const struct vm *vm);
/* package.loaded, or 0. */
u64 vm_modules(const struct vm *vm);

/* collectgarbage("count"), in bytes. */
static inline u64 vm_heap_bytes(const struct vm *vm)
{
	return vm_u64(vm, vm->layout.global + LUA_G_TOTAL);
}

static inline bool lua_is_letter(char c)
{
	return c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

/* Of the identifier that @text begins with, or 0. */
size_t lua_name_length(const char *text);

#endif
