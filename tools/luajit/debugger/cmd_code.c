// SPDX-License-Identifier: GPL-2.0
/* func, proto, pc and bc. */
#include "base/error.h"
#include "base/units.h"
#include "luajit/debugger/bytecode.h"
#include "luajit/debugger/heap.h"
#include "luajit/debugger/proto.h"
#include "luajit/debugger/show.h"

struct search {
	struct query *query;
	enum lua_type type;
	struct lua_text file;
	u64 line;
	size_t found;
};

/* Whether @tail is the whole of @path, or its last components. */
static bool path_ends_with(const char *path, const char *tail)
{
	const char *start = path + strlen(path) - min_u64(strlen(tail), strlen(path));

	return !strcmp(start, tail) && (start == path || start[-1] == '/' || *tail == '/');
}

static void print_if_defined_there(void *context, u64 object, enum lua_type type, u64 size)
{
	struct search *search = context;
	struct query *query = search->query;
	u64 proto;

	if (type != search->type)
		return;
	proto = type == LUA_PROTO ? object : function_proto(query->vm, object);
	if (!proto || vm_u32(query->vm, proto + LUA_PROTO_FIRST_LINE) != search->line ||
	    !path_ends_with(proto_file(query->vm, proto).text, search->file.text))
		return;
	search->found++;
	print_begin(&query->print, lua_types[type].name);
	print_address(&query->print, "address", "", lua_types[type].cast, object);
	show_place(query, " at ", proto, 0);
	print_end(&query->print);
}

static int find_defined(struct query *query, enum lua_type type)
{
	const char *file = query->args[0] + (*query->args[0] == '@'), *line = query_arg(query, 1);
	const char *end = line ? strchr(file, '\0') : strrchr(file, ':');
	struct search search = { .query = query, .type = type };
	int err;

	if (!end || !parse_u64(line ?: end + 1, &search.line))
		return fail_usage("'%s' gives no line; write FILE LINE, or FILE:LINE",
				  line ?: file);
	search.file = lua_format("%.*s", (int)(end - file), file);
	query_copy_heap(query);
	err = query_heap_result(query, heap_for_each(query->vm, print_if_defined_there, &search));
	if (!err && !search.found)
		return fail(
			"no %s is defined at %s:%llu; give the line of its 'function', or 0 for a file",
			lua_types[type].name, search.file.text, search.line);
	return err;
}

int lua_func(struct query *query)
{
	return find_defined(query, LUA_FUNCTION);
}

int lua_proto(struct query *query)
{
	return find_defined(query, LUA_PROTO);
}

static int parse_pc(struct query *query, const char *word, u64 *proto, u64 *pc)
{
	struct pointer pointer;
	int err = query_pointer(query, word, &pointer);

	if (err)
		return err;
	*pc = pointer.address;
	*proto = proto_at(query->vm, *pc);
	if (!*proto)
		return fail(
			"%s is in no function's bytecode; 'iotracectl lua val' shows a function's range",
			word);
	return 0;
}

int lua_pc(struct query *query)
{
	u64 proto, pc;
	int err = parse_pc(query, query->args[0], &proto, &pc);

	if (!err)
		show_pc_record(query, "PC: ", proto, pc);
	return err;
}

/* Takes a function, a prototype, or any pc in one. */
static int parse_proto(struct query *query, const char *word, u64 *proto)
{
	u64 value, slot, pc;
	int err;

	if (!parse_pc(query, word, proto, &pc))
		return 0;
	err = query_value(query, word, &value, &slot);
	if (err)
		return err;
	*proto = lua_type_of(value) == LUA_PROTO ? value & LUA_ADDRESS_MASK : 0;
	if (lua_type_of(value) == LUA_FUNCTION)
		*proto = function_proto(query->vm, value & LUA_ADDRESS_MASK);
	return *proto ? 0 : fail("%s has no bytecode; give a Lua function, a proto or a pc", word);
}

static int parse_range(struct query *query, u64 *proto, u32 *first, u32 *end)
{
	struct pointer last;
	u64 pc;
	int err = parse_pc(query, query->args[0], proto, &pc);

	err = err ?: query_pointer(query, query->args[1], &last);
	if (err)
		return err;
	if (last.address <= pc)
		return fail_usage("the range ends before it starts; give START, then END");
	*first = proto_position(*proto, pc);
	*end = min_u64(*first + (last.address - pc) / LUA_INS, UINT32_MAX);
	return 0;
}

int lua_bc(struct query *query)
{
	u32 first = 0, end = UINT32_MAX;
	u64 proto = 0;
	int err = query->count == 1 ? parse_proto(query, query->args[0], &proto) :
				      parse_range(query, &proto, &first, &end);

	if (err)
		return err;
	print_begin(&query->print, "proto");
	print_address(&query->print, "address", "", "GCproto", proto);
	show_place(query, "\n-- BYTECODE -- ", proto, 0);
	print_number(&query->print, "last_line", "-", (int32_t)proto_last_line(query->vm, proto));
	print_end(&query->print);
	return bytecode_print(&query->print, &query->naming, proto, first, end);
}
