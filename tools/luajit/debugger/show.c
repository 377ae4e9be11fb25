// SPDX-License-Identifier: GPL-2.0
#include "luajit/debugger/bytecode.h"
#include "luajit/debugger/ctype.h"
#include "luajit/debugger/proto.h"
#include "luajit/debugger/show.h"

#define SHOWN_STRING_MAX 256

static void show_string(struct query *query, u64 string, size_t limit)
{
	u32 len;
	const char *bytes = string_bytes(query->vm, string, &len);

	print_bytes(&query->print, "value", "\"", bytes, min_u64(len, limit));
	print_words(&query->print, "\"");
	print_flag(&query->print, "cut", "...", len > limit);
	print_number(&query->print, "length", NULL, len);
}

static void show_object(struct query *query, enum lua_type type, u64 object, size_t limit)
{
	struct printer *print = &query->print;
	const struct vm *vm = query->vm;
	bool valid = object_type(vm, object) == type;
	struct cdata cdata;

	if (!valid) {
		/* Slots that a function has not set yet may name an object that is gone. */
		print_flag(print, "stale", " (stale)", true);
	} else if (type == LUA_STRING) {
		print_words(print, " ");
		show_string(query, object, limit);
		print_words(print, " (len %u)", vm_u32(vm, object + LUA_STRING_LEN));
	} else if (type == LUA_FUNCTION) {
		print_text(print, "name", " ", naming_function(&query->naming, object).text);
	} else if (type == LUA_PROTO) {
		print_text(print, "name", " ", proto_place(vm, object, 0).text);
	} else if (type == LUA_CDATA) {
		cdata_describe(vm, object, &cdata);
		print_text(print, "ctype", " <", cdata.type.text);
		print_words(print, ">");
		if (*cdata.name.text)
			print_text(print, "name", " ", cdata.name.text);
	}
	print_address(print, "address", " ", lua_types[type].cast, object);
}

void show_value_fields(struct query *query, u64 value, size_t limit)
{
	enum lua_type type = lua_type_of(value);
	struct printer *print = &query->print;
	bool is_boolean = type == LUA_TRUE || type == LUA_FALSE;

	print_text(print, "kind", is_boolean ? NULL : "", lua_types[type].name);
	if (is_boolean) {
		print_flag(print, "value", NULL, type == LUA_TRUE);
		print_words(print, type == LUA_TRUE ? "true" : "false");
	} else if (type == LUA_NUMBER) {
		print_real(print, "value", " ", lua_number_of(value));
	} else if (type == LUA_LIGHTUD) {
		print_address(print, "address", " ", "void", lua_light_pointer(query->vm, value));
	} else if (type != LUA_NIL) {
		show_object(query, type, value & LUA_ADDRESS_MASK, limit);
	}
}

void show_value(struct query *query, const char *key, const char *words, u64 value)
{
	print_words(&query->print, "%s", words);
	print_open(&query->print, key, '{');
	show_value_fields(query, value, SHOWN_STRING_MAX);
	print_close(&query->print, '}');
}

void show_key(struct query *query, const char *key, const char *words, u64 value)
{
	enum lua_type type = lua_type_of(value);

	print_words(&query->print, "%s[", words);
	if (query->print.is_json || (type != LUA_STRING && type != LUA_NUMBER))
		show_value(query, key, "", value);
	else if (type == LUA_STRING)
		show_string(query, value & LUA_ADDRESS_MASK, SHOWN_STRING_MAX);
	else
		print_real(&query->print, key, "", lua_number_of(value));
	print_words(&query->print, "]");
}

void show_value_record(struct query *query, u64 value, u64 slot)
{
	print_begin(&query->print, "value");
	if (slot) {
		print_address(&query->print, "slot", "", "TValue", slot);
		print_words(&query->print, "\n");
	}
	show_value_fields(query, value, SHOWN_STRING_MAX);
	print_end(&query->print);
}

void show_address_record(struct query *query, const char *type, const char *cast, u64 address)
{
	print_begin(&query->print, type);
	print_address(&query->print, "address", "", cast, address);
	print_end(&query->print);
}

void show_process(struct query *query)
{
	if (!query->target->pid)
		return;
	print_number(&query->print, "pid", "process ", query->target->pid);
	print_words(&query->print, ": ");
}

void show_place(struct query *query, const char *words, u64 proto, u64 pc)
{
	int32_t line = (int32_t)proto_line(query->vm, proto, pc);

	print_text(&query->print, "file", words, proto_file(query->vm, proto).text);
	if (line >= 0 && vm_u64(query->vm, proto + LUA_PROTO_LINES))
		print_number(&query->print, "line", ":", line);
}

void show_pc_record(struct query *query, const char *words, u64 proto, u64 pc)
{
	struct printer *print = &query->print;

	print_begin(print, "pc");
	print_address(print, "pc", words, "BCIns", pc);
	print_address(print, "proto", "\nproto: ", "GCproto", proto);
	print_number(print, "position", "\nposition: ", proto_position(proto, pc));
	show_place(query, "\nsource line: ", proto, pc);
	print_number(print, "first_line", "\nproto first line: ", proto_line(query->vm, proto, 0));
	print_end(print);
}

struct lua_text trace_link_name(const struct vm *vm, u64 trace)
{
	return word_at("none root loop tail-recursion up-recursion down-recursion interpreter\n"
		       "return stitch",
		       vm_u8(vm, trace + LUA_TRACE_LINK_TYPE));
}

void show_trace_fields(struct query *query, u64 trace)
{
	struct printer *print = &query->print;
	const struct vm *vm = query->vm;
	u64 mcode = vm_u64(vm, trace + LUA_TRACE_MCODE);
	u32 size = vm_u32(vm, trace + LUA_TRACE_MCODE_SIZE);

	print_number(print, "trace", " #", vm_u16(vm, trace + LUA_TRACE_NUMBER));
	show_place(query, " ", vm_u64(vm, trace + LUA_TRACE_PROTO),
		   vm_u64(vm, trace + LUA_TRACE_PC));
	print_address(print, "mcode_start", "\n  machine code: ", NULL, mcode);
	print_address(print, "mcode_end", " to ", NULL, mcode + size);
	print_number(print, "mcode_bytes", ", bytes: ", size);
	print_number(print, "instructions", "\n  IR instructions: ",
		     (s64)vm_u32(vm, trace + LUA_TRACE_IR_END) - LUA_IR_BIAS - 1);
	print_number(print, "exits", ", exits: ", vm_u16(vm, trace + LUA_TRACE_SNAP_COUNT));
	print_text(print, "link_type", ", ends in: ", trace_link_name(vm, trace).text);
	if (vm_u16(vm, trace + LUA_TRACE_LINK))
		print_number(print, "link", " #", vm_u16(vm, trace + LUA_TRACE_LINK));
	if (vm_u16(vm, trace + LUA_TRACE_ROOT))
		print_number(print, "root", ", side trace of #",
			     vm_u16(vm, trace + LUA_TRACE_ROOT));
}
