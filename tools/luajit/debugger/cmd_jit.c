// SPDX-License-Identifier: GPL-2.0
/* trace, tracebymcode and ir. */
#include "base/error.h"
#include "base/units.h"
#include "luajit/debugger/ir.h"
#include "luajit/debugger/proto.h"
#include "luajit/debugger/show.h"

#define TRACE_NUMBERS (UINT16_MAX + 1)

static u64 trace_of(const struct query *query, u64 number)
{
	struct lua_walk reader = vm_reader(query->vm);
	u64 trace = number < TRACE_NUMBERS ? lua_trace_of(&reader, number) : 0;

	/* The one that is being recorded has its number, but no machine code yet. */
	return trace && vm_peek(query->vm, trace + LUA_TRACE_MCODE_SIZE, 4) ? trace : 0;
}

static int parse_trace(struct query *query, const char *word, u64 *trace)
{
	u64 number;

	if (query_is_pointer(word))
		return query_object(query, word, LUA_TRACE, trace);
	if (!parse_u64(word, &number))
		return fail_usage("'%s' is not a trace's number; 'iotracectl lua trace' lists them",
				  word);
	*trace = trace_of(query, number);
	return *trace ? 0 : fail("there is no trace %s; 'iotracectl lua trace' lists them", word);
}

static void print_trace(struct query *query, u64 trace)
{
	print_begin(&query->print, "trace");
	print_address(&query->print, "address", "", "GCtrace", trace);
	show_trace_fields(query, trace);
	print_end(&query->print);
}

int lua_trace(struct query *query)
{
	size_t count = 0;
	u64 trace;
	int err;

	if (query->count) {
		err = parse_trace(query, query->args[0], &trace);
		if (!err)
			print_trace(query, trace);
		return err;
	}
	for (u32 number = 1; number < TRACE_NUMBERS; number++) {
		trace = trace_of(query, number);
		if (trace)
			print_trace(query, trace);
		count += !!trace;
	}
	print_words(&query->print, "traces: %zu\n", count);
	return 0;
}

int lua_tracebymcode(struct query *query)
{
	struct pointer pointer;
	int err = query_pointer(query, query->args[0], &pointer);

	for (u32 number = 1; !err && number < TRACE_NUMBERS; number++) {
		u64 trace = trace_of(query, number);

		if (trace && pointer.address - vm_u64(query->vm, trace + LUA_TRACE_MCODE) <
				     vm_u32(query->vm, trace + LUA_TRACE_MCODE_SIZE)) {
			print_trace(query, trace);
			return 0;
		}
	}
	return err   ?:
		       fail("%s is in no trace's machine code; 'iotracectl lua trace' lists the ranges",
			    query->args[0]);
}

/* The first instruction has the trace and exit that led here; a stitch has only the former. */
static struct lua_text origin(const struct vm *vm, u64 trace)
{
	u32 operands = vm_u32(vm, vm_u64(vm, trace + LUA_TRACE_IR) + 8 * LUA_IR_BIAS);

	if (operands & UINT16_MAX)
		return lua_format(" %u/%u", operands & UINT16_MAX, operands >> 16);
	return operands ? lua_format(" %u/stitch", operands >> 16) : (struct lua_text){ "" };
}

static struct lua_text destination(const struct vm *vm, u64 trace)
{
	struct lua_text kind = trace_link_name(vm, trace);
	u16 link = vm_u16(vm, trace + LUA_TRACE_LINK);

	/* A stitch gets its link only later, so a dump never shows it. */
	if (!link || link == vm_u16(vm, trace + LUA_TRACE_NUMBER) || !strcmp(kind.text, "stitch"))
		return kind;
	return strcmp(kind.text, "root") ? lua_format("%u %s", link, kind.text) :
					   lua_format("%u", link);
}

static void print_rule(struct query *query, u64 trace, const char *text)
{
	u16 number = vm_u16(query->vm, trace + LUA_TRACE_NUMBER);

	print_begin(&query->print, "rule");
	print_listing(&query->print, lua_format("---- TRACE %u %s", number, text).text);
	print_end(&query->print);
}

int lua_ir(struct query *query)
{
	const struct vm *vm = query->vm;
	struct lua_text start;
	u64 trace;
	int err = parse_trace(query, query->args[0], &trace);

	if (err)
		return err;
	start = proto_listed_place(vm, vm_u64(vm, trace + LUA_TRACE_PROTO),
				   vm_u64(vm, trace + LUA_TRACE_PC));
	print_rule(query, trace, lua_format("start%s %s", origin(vm, trace).text, start.text).text);
	print_rule(query, trace, "IR");
	err = ir_print(&query->print, &query->naming, trace);
	print_rule(query, trace, lua_format("stop -> %s", destination(vm, trace).text).text);
	return err;
}
