// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>

#include "luajit/debugger/ctype.h"
#include "luajit/debugger/object.h"

#define LIGHT_LOW_BITS	  39
#define LIGHT_NO_SEGMENT  0xff
#define INLINE_SLOTS_MASK 0x7f
#define INLINE_OUTGROWN	  0x80

const struct lua_type_names lua_types[LUA_TYPES] = {
	[LUA_NIL] = { "nil" },
	[LUA_FALSE] = { "boolean" },
	[LUA_TRUE] = { "boolean" },
	[LUA_LIGHTUD] = { "lightuserdata", NULL, "void" },
	[LUA_STRING] = { "string", "str", "GCstr" },
	[LUA_UPVALUE] = { "upvalue", "upval", "GCupval" },
	[LUA_THREAD] = { "thread", "thr", "lua_State" },
	[LUA_PROTO] = { "proto", "proto", "GCproto" },
	[LUA_FUNCTION] = { "function", "func", "GCfunc" },
	[LUA_TRACE] = { "trace", "tr", "GCtrace" },
	[LUA_CDATA] = { "cdata", "cdata", "GCcdata" },
	[LUA_TABLE] = { "table", "tab", "GCtab" },
	[LUA_USERDATA] = { "userdata", "udata", "GCudata" },
	[LUA_NUMBER] = { "number" },
};

double lua_number_of(u64 value)
{
	double number;

	if (lua_is_integer(value))
		return (int32_t)value;
	memcpy(&number, &value, sizeof(number));
	return number;
}

u64 lua_value_of_number(double number)
{
	return load_le((const u8 *)&number, sizeof(number));
}

/* A value has no room for a whole pointer, so the VM keeps the upper halves in a table. */
u64 lua_light_pointer(const struct vm *vm, u64 value)
{
	u64 segment = (value & LUA_ADDRESS_MASK) >> LIGHT_LOW_BITS, uppers;

	if (segment == LIGHT_NO_SEGMENT)
		return 0;
	uppers = vm_u64(vm, vm->layout.global + LUA_G_LIGHTUD_SEGMENTS);
	return (u64)vm_u32(vm, uppers + 4 * segment) << 32 |
	       (value & ((1ULL << LIGHT_LOW_BITS) - 1));
}

enum lua_type object_type(const struct vm *vm, u64 address)
{
	const u8 *header = address % 8 ? NULL : target_at(vm->target, address, LUA_OBJ_TYPE + 1);

	if (!header || load_le(header, 8) > LUA_ADDRESS_MASK ||
	    !lua_is_object_type(header[LUA_OBJ_TYPE]))
		return LUA_NIL;
	return header[LUA_OBJ_TYPE];
}

static u64 table_size(const struct vm *vm, u64 table)
{
	const u8 *bytes = target_need(vm->target, table, LUA_TABLE_SIZE);
	u64 slots, mask;

	if (!bytes)
		return 0;
	/* A small array is made inside the table, and its room stays when the array moves out. */
	slots = bytes[LUA_TABLE_INLINE] & INLINE_SLOTS_MASK;
	if (!slots || bytes[LUA_TABLE_INLINE] & INLINE_OUTGROWN)
		slots += load_le(bytes + LUA_TABLE_ARRAY_LEN, 4);
	mask = load_le(bytes + LUA_TABLE_NODE_MASK, 4);
	return LUA_TABLE_SIZE + slots * LUA_SLOT + (mask ? (mask + 1) * LUA_NODE_SIZE : 0);
}

static u64 userdata_size(const struct vm *vm, u64 userdata)
{
	u64 size = LUA_USERDATA_DATA + (u64)vm_u32(vm, userdata + LUA_USERDATA_LEN);
	u64 buffer = userdata + LUA_USERDATA_DATA;

	if (vm_u8(vm, userdata + LUA_USERDATA_KIND) == USERDATA_BUFFER &&
	    !(vm_u64(vm, buffer + LUA_BUFFER_FLAGS) & (LUA_BUFFER_SHARES | LUA_BUFFER_BORROWS)))
		size += (u32)(vm_u64(vm, buffer + LUA_BUFFER_END) -
			      vm_u64(vm, buffer + LUA_BUFFER_START));
	return size;
}

static u64 trace_size(const struct vm *vm, u64 trace)
{
	u64 ir = vm_u32(vm, trace + LUA_TRACE_IR_END) - vm_u32(vm, trace + LUA_TRACE_IR_START);

	return LUA_TRACE_SIZE + 8 * ir + 4ULL * vm_u32(vm, trace + LUA_TRACE_ENTRY_COUNT) +
	       (u64)LUA_SNAP_SIZE * vm_u16(vm, trace + LUA_TRACE_SNAP_COUNT);
}

u64 object_size(const struct vm *vm, u64 address, enum lua_type type)
{
	switch (type) {
	case LUA_STRING:
		return LUA_STRING_DATA + ALIGN_UP(vm_u32(vm, address + LUA_STRING_LEN) + 1ULL, 4);
	case LUA_UPVALUE:
		return LUA_UPVALUE_SIZE;
	case LUA_THREAD:
		return vm->thread_size + (u64)LUA_SLOT * vm_u32(vm, address + LUA_THREAD_SLOTS);
	case LUA_PROTO:
		return vm_u32(vm, address + LUA_PROTO_SIZE);
	case LUA_FUNCTION:
		return (vm_u8(vm, address + LUA_FUNC_ID) ? LUA_FUNC_C_UPVALUES :
							   LUA_FUNC_UPVALUES) +
		       LUA_SLOT * vm_u8(vm, address + LUA_FUNC_UPVALUE_COUNT);
	case LUA_TRACE:
		return trace_size(vm, address);
	case LUA_CDATA:
		return cdata_size(vm, address);
	case LUA_TABLE:
		return table_size(vm, address);
	case LUA_USERDATA:
		return userdata_size(vm, address);
	default:
		return 0;
	}
}

u64 object_env(u64 address, enum lua_type type)
{
	if (type == LUA_THREAD)
		return address + LUA_THREAD_ENV;
	if (type == LUA_FUNCTION)
		return address + LUA_FUNC_ENV;
	return type == LUA_USERDATA ? address + LUA_USERDATA_ENV : 0;
}

u64 object_root(const struct vm *vm, unsigned int index, enum lua_type type)
{
	u64 object = vm_u64(vm, vm->layout.global + vm->layout.running + LUA_CUR_ROOTS + 8 * index);

	return object_type(vm, object) == type ? object : 0;
}

u64 function_proto(const struct vm *vm, u64 function)
{
	if (vm_u8(vm, function + LUA_FUNC_ID) != LUA_ID_LUA)
		return 0;
	return vm_u64(vm, function + LUA_FUNC_CODE) - LUA_PROTO_CODE;
}

struct lua_text lua_format(const char *format, ...)
{
	struct lua_text result;
	va_list args;

	va_start(args, format);
	vsnprintf(result.text, sizeof(result.text), format, args);
	va_end(args);
	return result;
}

struct lua_text pointer_text(u64 pointer)
{
	if (!pointer)
		return lua_format("NULL");
	return lua_format("0x%0*llx", pointer >> 40 ? 12 : pointer >> 32 ? 10 : 8, pointer);
}

const char *string_bytes(const struct vm *vm, u64 string, u32 *len)
{
	const u8 *bytes = NULL;

	if (vm_u8(vm, string + LUA_OBJ_TYPE) == LUA_STRING) {
		*len = vm_u32(vm, string + LUA_STRING_LEN);
		bytes = target_at(vm->target, string + LUA_STRING_DATA, *len);
	}
	if (bytes)
		return (const char *)bytes;
	target_fault(vm->target, string);
	*len = 0;
	return "";
}

struct lua_text string_text(const struct vm *vm, u64 string)
{
	u32 len;
	const char *bytes = string_bytes(vm, string, &len);

	return lua_format("%.*s", (int)min_u64(len, sizeof(struct lua_text)), bytes);
}

struct table_cursor table_open(const struct vm *vm, u64 table)
{
	const u8 *bytes = target_at(vm->target, table, LUA_TABLE_SIZE);
	struct table_cursor cursor = { 0 };
	u64 len, mask;

	if (!bytes || bytes[LUA_OBJ_TYPE] != LUA_TABLE) {
		target_fault(vm->target, table);
		return cursor;
	}
	len = load_le(bytes + LUA_TABLE_ARRAY_LEN, 4);
	mask = load_le(bytes + LUA_TABLE_NODE_MASK, 4);
	cursor.array_at = load_le(bytes + LUA_TABLE_ARRAY, 8);
	cursor.nodes_at = load_le(bytes + LUA_TABLE_NODES, 8);
	if (len)
		cursor.array = target_need(vm->target, cursor.array_at, len * LUA_SLOT);
	if (mask)
		cursor.nodes = target_need(vm->target, cursor.nodes_at, (mask + 1) * LUA_NODE_SIZE);
	cursor.array_len = cursor.array ? len : 0;
	cursor.node_count = cursor.nodes ? mask + 1 : 0;
	return cursor;
}

bool table_next(struct table_cursor *cursor)
{
	while (cursor->next < cursor->array_len) {
		u64 index = cursor->next++;

		cursor->value = load_le(cursor->array + index * LUA_SLOT, 8);
		if (lua_type_of(cursor->value) == LUA_NIL)
			continue;
		cursor->key = lua_value_of_number((double)index);
		cursor->slot = cursor->array_at + index * LUA_SLOT;
		return true;
	}
	while (cursor->next < cursor->array_len + cursor->node_count) {
		u64 offset = (cursor->next++ - cursor->array_len) * LUA_NODE_SIZE;

		cursor->value = load_le(cursor->nodes + offset, 8);
		if (lua_type_of(cursor->value) == LUA_NIL)
			continue;
		cursor->key = load_le(cursor->nodes + offset + LUA_NODE_KEY, 8);
		cursor->slot = cursor->nodes_at + offset;
		return true;
	}
	return false;
}

u64 table_count(const struct vm *vm, u64 table)
{
	struct table_cursor cursor = table_open(vm, table);
	u64 count = 0;

	while (table_next(&cursor))
		count++;
	return count;
}

/* Builds differ in how they hash a string, so this looks at every key. */
u64 table_slot(const struct vm *vm, u64 table, const char *key)
{
	struct table_cursor cursor = table_open(vm, table);
	size_t len = strlen(key);

	cursor.next = cursor.array_len;
	while (table_next(&cursor)) {
		u64 string = cursor.key & LUA_ADDRESS_MASK;
		const u8 *bytes;

		if (lua_type_of(cursor.key) != LUA_STRING ||
		    vm_u32(vm, string + LUA_STRING_LEN) != len)
			continue;
		bytes = target_need(vm->target, string + LUA_STRING_DATA, len);
		if (bytes && !memcmp(bytes, key, len))
			return cursor.slot;
	}
	return 0;
}

u64 table_object(const struct vm *vm, u64 table, const char *key, enum lua_type type)
{
	u64 slot = table ? table_slot(vm, table, key) : 0;
	u64 value = slot ? vm_u64(vm, slot) : 0;

	return lua_type_of(value) == type ? value & LUA_ADDRESS_MASK : 0;
}

u64 vm_registry(const struct vm *vm)
{
	return vm_u64(vm, vm->layout.global + LUA_G_REGISTRY) & LUA_ADDRESS_MASK;
}

u64 vm_modules(const struct vm *vm)
{
	return table_object(vm, vm_registry(vm), "_LOADED", LUA_TABLE);
}

size_t lua_name_length(const char *text)
{
	size_t len = 0;

	while (lua_is_letter(text[len]) || (len && text[len] >= '0' && text[len] <= '9'))
		len++;
	return len;
}
