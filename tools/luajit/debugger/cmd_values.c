// SPDX-License-Identifier: GPL-2.0
/* val, tabgets, uv and fenv. */
#include "base/error.h"
#include "luajit/debugger/bytecode.h"
#include "luajit/debugger/ctype.h"
#include "luajit/debugger/proto.h"
#include "luajit/debugger/show.h"
#include "luajit/debugger/thread.h"

/* To list a table larger than this takes longer than to copy the heap. */
#define PAUSED_TABLE_MAX (1 << 18)

typedef void (*details_fn)(struct query *query, u64 object);

static void print_reference(struct query *query, const char *key, enum lua_type type, u64 field)
{
	u64 object = vm_u64(query->vm, field);

	if (object)
		print_address(&query->print, key, lua_format("\n  %s: ", key).text,
			      lua_types[type].cast, object);
}

static void print_table(struct query *query, u64 table)
{
	struct printer *print = &query->print;
	struct table_cursor cursor;

	if (object_size(query->vm, table, LUA_TABLE) > PAUSED_TABLE_MAX)
		query_copy_heap(query);
	cursor = table_open(query->vm, table);
	print_number(print, "array_slots", " (narr=", (s64)cursor.array_len);
	print_number(print, "hash_slots", ", nrec=", (s64)cursor.node_count);
	print_words(print, ")");
	print_reference(query, "metatable", LUA_TABLE, table + LUA_TABLE_META);
	print_open(print, "entries", '[');
	while (table_next(&cursor) && !query->target->faulted) {
		print_open(print, NULL, '{');
		show_key(query, "key", "\n  ", cursor.key);
		show_value(query, "value", " = ", cursor.value);
		print_address(print, "slot", NULL, NULL, cursor.slot);
		print_close(print, '}');
	}
	print_close(print, ']');
}

static void print_proto(struct query *query, u64 proto)
{
	struct printer *print = &query->print;
	const struct vm *vm = query->vm;
	u64 code = proto + LUA_PROTO_CODE;

	show_place(query, "\n  defined at: ", proto, 0);
	print_number(print, "last_line", " to ", (int32_t)proto_last_line(vm, proto));
	print_number(print, "parameters", "\n  parameters: ", vm_u8(vm, proto + LUA_PROTO_PARAMS));
	print_address(print, "code_start", "\n  bytecode range: ", NULL, code);
	print_address(print, "code_end", " ", NULL,
		      code + (u64)LUA_INS * vm_u32(vm, proto + LUA_PROTO_CODE_LEN));
}

static void print_function(struct query *query, u64 function)
{
	u64 proto = function_proto(query->vm, function);

	print_number(&query->print, "upvalues",
		     "\n  upvalues: ", vm_u8(query->vm, function + LUA_FUNC_UPVALUE_COUNT));
	if (proto) {
		print_address(&query->print, "proto", "\n  proto: ", "GCproto", proto);
		print_proto(query, proto);
	} else if (vm_u8(query->vm, function + LUA_FUNC_ID) == LUA_ID_C) {
		print_address(&query->print, "code", "\n  C code: ", NULL,
			      vm_u64(query->vm, function + LUA_FUNC_C));
	}
}

static void print_userdata(struct query *query, u64 userdata)
{
	u8 kind = vm_u8(query->vm, userdata + LUA_USERDATA_KIND);
	u64 payload = userdata + LUA_USERDATA_DATA;
	struct printer *print = &query->print;

	print_text(print, "userdata", "\n  kind: ", word_at("plain file clib buffer", kind).text);
	print_address(print, "payload", "\n  payload: ", "void", payload);
	print_number(print, "length", ", bytes: ", vm_u32(query->vm, userdata + LUA_USERDATA_LEN));
	if (kind == USERDATA_LIBRARY || kind == USERDATA_FILE)
		print_address(print, "handle", "\n  handle: ", "void", vm_u64(query->vm, payload));
	if (kind == USERDATA_LIBRARY)
		print_reference(query, "cache", LUA_TABLE, payload + LUA_LIBRARY_CACHE);
	print_reference(query, "metatable", LUA_TABLE, userdata + LUA_USERDATA_META);
}

static void print_cdata(struct query *query, u64 object)
{
	struct printer *print = &query->print;
	struct cdata cdata;

	cdata_describe(query->vm, object, &cdata);
	print_text(print, "ctype_kind", "\n  kind: ", cdata.kind);
	print_number(print, "ctype_id", ", type ID: ", cdata.type_id);
	print_address(print, "payload", "\n  payload: ", "void", object + LUA_CDATA_DATA);
	print_number(print, "length", ", bytes: ", (s64)cdata.size);
	print_text(print, "contents", "\n  contents: ", cdata.contents.text);
}

/* @slot is where an upvalue's value is. */
static void print_upvalue_slot(struct query *query, u64 slot, bool closed)
{
	show_value(query, "value", " = ", vm_u64(query->vm, slot));
	print_address(&query->print, "slot", ", in ", "TValue", slot);
	print_flag(&query->print, "closed", ", closed", closed);
}

static void print_upvalue(struct query *query, u64 upvalue)
{
	print_upvalue_slot(query, vm_u64(query->vm, upvalue + LUA_UPVALUE_SLOT),
			   vm_u8(query->vm, upvalue + LUA_UPVALUE_CLOSED));
}

static void print_thread(struct query *query, u64 thread)
{
	print_text(&query->print, "status", "\n  status: ", thread_status(query->vm, thread));
}

int lua_val(struct query *query)
{
	static const details_fn details[LUA_TYPES] = {
		[LUA_UPVALUE] = print_upvalue,	 [LUA_THREAD] = print_thread,
		[LUA_PROTO] = print_proto,	 [LUA_FUNCTION] = print_function,
		[LUA_TRACE] = show_trace_fields, [LUA_CDATA] = print_cdata,
		[LUA_TABLE] = print_table,	 [LUA_USERDATA] = print_userdata,
	};
	u64 value, slot, object;
	enum lua_type type;
	int err = query_value(query, query->args[0], &value, &slot);

	if (err)
		return err;
	type = lua_type_of(value);
	object = value & LUA_ADDRESS_MASK;
	print_begin(&query->print, "value");
	if (slot)
		print_address(&query->print, "slot", NULL, NULL, slot);
	show_value_fields(query, value, OUT_TEXT_MAX);
	if (lua_is_object_type(type))
		print_number(&query->print, "bytes", NULL,
			     (s64)object_size(query->vm, object, type));
	/* An upvalue has a slot of its own, under the same key. */
	if (details[type] && !(slot && type == LUA_UPVALUE))
		details[type](query, object);
	if (object_env(object, type))
		print_reference(query, "env", LUA_TABLE, object_env(object, type));
	print_end(&query->print);
	return 0;
}

int lua_tabgets(struct query *query)
{
	u64 table, slot;
	int err = query_object(query, query->args[0], LUA_TABLE, &table);

	if (err)
		return err;
	slot = table_slot(query->vm, table, query->args[1]);
	if (!slot)
		return fail(
			"the table has no key \"%s\"; 'iotracectl lua val 0x%llx' lists its keys",
			query->args[1], table);
	show_value_record(query, vm_u64(query->vm, slot), slot);
	return 0;
}

int lua_uv(struct query *query)
{
	u64 function, proto, count;
	int err = query_object(query, query->args[0], LUA_FUNCTION, &function);

	if (err)
		return err;
	proto = function_proto(query->vm, function);
	count = vm_u8(query->vm, function + LUA_FUNC_UPVALUE_COUNT);
	print_words(&query->print, "upvalues: %llu\n", count);
	for (u64 i = 0; i < count && !query->target->faulted; i++) {
		print_begin(&query->print, "upvalue");
		print_number(&query->print, "index", "", (s64)i + 1);
		if (proto) {
			print_text(&query->print, "name", " ",
				   proto_upvalue_name(query->vm, proto, i).text);
			print_upvalue(query,
				      vm_u64(query->vm, function + LUA_FUNC_UPVALUES + 8 * i));
		} else {
			print_upvalue_slot(query, function + LUA_FUNC_C_UPVALUES + i * LUA_SLOT,
					   true);
		}
		print_end(&query->print);
	}
	return 0;
}

int lua_fenv(struct query *query)
{
	u64 value, slot, field;
	int err = query_value(query, query->args[0], &value, &slot);

	if (err)
		return err;
	field = object_env(value & LUA_ADDRESS_MASK, lua_type_of(value));
	if (!field)
		return fail("%s has no environment; give a function, a thread or a userdata",
			    query->args[0]);
	show_address_record(query, "table", "GCtab", vm_u64(query->vm, field));
	return 0;
}
