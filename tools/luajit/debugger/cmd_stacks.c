// SPDX-License-Identifier: GPL-2.0
/* bt, threads, dumpstack, threadpc and timers. */
#include "base/error.h"
#include "luajit/debugger/callee.h"
#include "luajit/debugger/ctype.h"
#include "luajit/debugger/heap.h"
#include "luajit/debugger/nginx.h"
#include "luajit/debugger/proto.h"
#include "luajit/debugger/show.h"
#include "luajit/debugger/thread.h"

/* The interpreter is between two frames for only a few instructions at a time. */
#define UNSURE_TRIES 8

static void print_locals(struct query *query, const struct lua_frame *frame)
{
	struct printer *print = &query->print;
	struct lua_walk reader = vm_reader(query->vm);
	struct lua_variables locals;

	if (frame->compiled || !frame->pc) {
		print_words(print, "\n    (its locals are not on the stack)");
		return;
	}
	print_open(print, "locals", '[');
	locals = lua_variables_of(&reader, frame->proto, LUA_PROTO_LOCALS, frame->pc);
	while (locals.count < PROTO_SLOTS_MAX && lua_next_local(&reader, &locals)) {
		print_open(print, NULL, '{');
		print_text(print, "name", "\n    local ", name_text(query->vm, locals.name).text);
		show_value(query, "value", " = ",
			   vm_u64(query->vm, frame->base + (locals.count - 1ULL) * LUA_SLOT));
		print_close(print, '}');
	}
	print_close(print, ']');
}

/* In the words of debug.traceback(). @walk has just given the frame. */
static void print_function_name(struct query *query, const struct lua_walk *walk,
				const struct lua_frame *frame)
{
	struct callee callee = callee_of(query->vm, walk);
	struct printer *print = &query->print;
	const struct vm *vm = query->vm;

	if (callee.kind) {
		print_text(print, "function_name", frame->proto ? " in function '" : NULL,
			   callee.name.text);
		print_text(print, "name_kind", NULL, callee.kind);
	}
	if (!frame->proto)
		return;
	if (callee.kind) {
		print_words(print, "'");
	} else if (!proto_line(vm, frame->proto, 0) && proto_last_line(vm, frame->proto)) {
		print_flag(print, "main_chunk", " in main chunk", true);
	} else {
		print_text(print, "defined_at", " in function <",
			   proto_place(vm, frame->proto, 0).text);
		print_words(print, ">");
	}
}

static void print_lua_frame(struct query *query, const struct lua_walk *walk,
			    const struct lua_frame *frame)
{
	struct printer *print = &query->print;

	print_text(print, "kind", NULL, "lua");
	show_place(query, "", frame->proto, frame->pc);
	print_function_name(query, walk, frame);
	print_address(print, "proto", NULL, NULL, frame->proto);
	if (frame->pc)
		print_address(print, "pc", NULL, NULL, frame->pc);
	print_flag(print, "approximate", " (approximate", frame->approximate);
	if (frame->trace)
		print_number(print, "trace", frame->approximate ? ": in trace #" : " (in trace #",
			     frame->trace);
	if (frame->other_line && frame->other_line != frame->line)
		print_number(print, "from_line", ", on the way from line ", frame->other_line);
	if (frame->approximate || frame->trace)
		print_words(print, ")");
}

/* A call through the FFI is a call of a builtin, whose first argument is the C function. */
static struct lua_text called_by_ffi(struct query *query, const struct lua_frame *frame)
{
	u64 value = vm_peek(query->vm, frame->base, 8);
	struct cdata cdata = { 0 };

	if (lua_type_of(value) == LUA_CDATA)
		cdata_describe(query->vm, value & LUA_ADDRESS_MASK, &cdata);
	if (!*cdata.name.text && cdata.pointer)
		return naming_code(&query->naming, cdata.pointer);
	return cdata.name;
}

static void print_c_frame(struct query *query, const struct lua_walk *walk,
			  const struct lua_frame *frame)
{
	struct lua_text name = naming_function(&query->naming, frame->function), called = { "" };
	const char *kind = frame->id == LUA_ID_C ? "C" : "builtin";

	if (!strcmp(name.text, "ffi.meta.__call") && !frame->compiled)
		called = called_by_ffi(query, frame);
	print_text(&query->print, "kind", "", *called.text ? "FFI" : kind);
	print_text(&query->print, "name", ":", *called.text ? called.text : name.text);
	print_function_name(query, walk, frame);
	print_flag(&query->print, "approximate", " (approximate)", frame->approximate);
}

static int print_frames(struct query *query, u64 thread, bool full)
{
	struct lua_walk walk = vm_walk(query->vm, thread);
	struct printer *print = &query->print;
	struct lua_frame frame;
	int level = 0, found;

	if (walk.unsure)
		query->tries = UNSURE_TRIES;
	while ((found = lua_walk_next(&walk, &frame)) > 0) {
		print_begin(print, "frame");
		print_address(print, "thread", NULL, NULL, thread);
		print_number(print, "level", NULL, level++);
		if (frame.function)
			print_address(print, "function", NULL, NULL, frame.function);
		if (frame.proto)
			print_lua_frame(query, &walk, &frame);
		else
			print_c_frame(query, &walk, &frame);
		if (full && frame.proto)
			print_locals(query, &frame);
		print_end(print);
	}
	if (found < 0) {
		query->tries = UNSURE_TRIES;
		return fail("the stack of thread 0x%llx makes no sense after %d frames; %s", thread,
			    level, target_advice(query->target));
	}
	if (level)
		return 0;
	return strings_add(
		&query->target->notes,
		"thread 0x%llx is %s and has no frames; 'iotracectl lua threads' lists the others",
		thread, thread_status(query->vm, thread));
}

int lua_bt(struct query *query)
{
	bool full = query->count && !strcmp(query->args[0], "full");
	const char *word = query_arg(query, full);
	struct lua_walk reader;
	u64 thread;
	int err;

	if (query->count > 1 && !full)
		return fail_usage("'%s' is not 'full'; the usage is 'iotracectl lua bt [full] [L]'",
				  query->args[0]);
	err = query_thread(query, word, &thread);
	err = err ?: print_frames(query, thread, full);
	reader = vm_reader(query->vm);
	while (!err && !word && (thread = lua_walk_resumer(&reader, thread))) {
		print_words(&query->print, "resumed by (lua_State*)0x%llx\n", thread);
		err = print_frames(query, thread, full);
	}
	return err;
}

static void print_whereabouts(struct query *query, u64 thread)
{
	struct lua_walk walk = vm_walk(query->vm, thread);
	u64 pending = thread_pending_function(query->vm, thread);
	struct lua_frame frame;

	if (pending)
		print_text(&query->print, "starts", ", will start ",
			   naming_function(&query->naming, pending).text);
	if (lua_walk_next(&walk, &frame) > 0 && !frame.proto)
		print_text(&query->print, "in", " in ",
			   naming_function(&query->naming, frame.function).text);
	if (thread_lua_frame(query->vm, thread, &walk, &frame)) {
		show_place(query, " at ", frame.proto, frame.pc);
		print_function_name(query, &walk, &frame);
		print_flag(&query->print, "approximate", " (approximate)", frame.approximate);
	}
}

static void print_thread(void *context, u64 object, enum lua_type type, u64 size)
{
	struct query *query = context;

	if (type != LUA_THREAD)
		return;
	print_begin(&query->print, "thread");
	print_address(&query->print, "address", "", "lua_State", object);
	print_flag(&query->print, "main", " main,", object == query->vm->main);
	print_text(&query->print, "status", " ", thread_status(query->vm, object));
	print_whereabouts(query, object);
	print_end(&query->print);
}

int lua_threads(struct query *query)
{
	query_copy_heap(query);
	return query_heap_result(query, heap_for_each(query->vm, print_thread, query));
}

int lua_dumpstack(struct query *query)
{
	struct printer *print = &query->print;
	u64 thread, first, slot, end;
	int err = query_thread(query, query_arg(query, 0), &thread);

	if (err)
		return err;
	thread_slots(query->vm, thread, &first, &end);
	for (slot = first; slot < end && !query->target->faulted; slot += LUA_SLOT) {
		u64 value = vm_u64(query->vm, slot);

		print_begin(print, "slot");
		print_number(print, "index", "", (s64)((slot - first) / LUA_SLOT + 1));
		print_address(print, "slot", " ", "TValue", slot);
		/* As a number, a frame's link would be one of the tiny denormal ones. */
		if (value && value <= LUA_ADDRESS_MASK)
			print_address(print, "link", " frame link ", NULL, value);
		else
			show_value(query, "value", " ", value);
		print_end(print);
	}
	return 0;
}

int lua_threadpc(struct query *query)
{
	struct lua_frame frame;
	struct lua_walk walk;
	u64 thread, next;
	int err = query_thread(query, query->args[0], &thread);

	if (err)
		return err;
	if (!thread_lua_frame(query->vm, thread, &walk, &frame) || !frame.pc || frame.approximate ||
	    frame.compiled)
		return fail(
			"thread 0x%llx is %s, and waits at no bytecode; give one that has yielded",
			thread, thread_status(query->vm, thread));
	next = frame.pc + LUA_INS;
	show_pc_record(query, "next PC: ", frame.proto, next);
	return 0;
}

static void print_timer_call(struct query *query, u64 thread)
{
	u64 first, end;

	thread_slots(query->vm, thread, &first, &end);
	if (first == end)
		return;
	show_value(query, "function", "\n    ", vm_u64(query->vm, first));
	print_open(&query->print, "args", '[');
	for (u64 slot = first + LUA_SLOT; slot < end; slot += LUA_SLOT)
		show_value(query, NULL, "\n    argument ", vm_u64(query->vm, slot));
	print_close(&query->print, ']');
}

static void print_timer(struct query *query, const struct nginx_timer *timer, u64 now_ms)
{
	static const char *const kinds[] = {
		[NGINX_TIMER_C] = "C",
		[NGINX_TIMER_LUA] = "ngx.timer",
		[NGINX_TIMER_SLEEP] = "ngx.sleep",
	};
	struct printer *print = &query->print;

	print_begin(print, "timer");
	print_number(print, "in_ms", "in ", (s64)(timer->due_ms - now_ms));
	print_number(print, "due_ms", " ms, at ", (s64)timer->due_ms);
	print_text(print, "kind", ": ", kinds[timer->kind]);
	print_address(print, "event", NULL, NULL, timer->event);
	print_text(print, "handler", timer->vm ? NULL : " ",
		   naming_code(&query->naming, timer->handler).text);
	if (timer->vm) {
		query_choose(query, timer->vm);
		print_address(print, "thread", " ", "lua_State", timer->thread);
	}
	if (timer->kind == NGINX_TIMER_LUA)
		print_timer_call(query, timer->thread);
	else if (timer->kind == NGINX_TIMER_SLEEP)
		print_whereabouts(query, timer->thread);
	print_end(print);
}

int lua_timers(struct query *query)
{
	struct nginx_timers timers;
	int err = nginx_timers_init(&timers, query->vms, query->naming.exports);

	if (!err) {
		print_begin(&query->print, "clock");
		print_number(&query->print, "now_ms", "now is ", (s64)timers.now_ms);
		print_end(&query->print);
	}
	for (size_t i = 0; !err && i < timers.count; i++)
		print_timer(query, &timers.items[i], timers.now_ms);
	/* The tree may have been caught while it was turned. */
	if (err && timers.now_ms)
		query->tries = UNSURE_TRIES;
	nginx_timers_deinit(&timers);
	return err;
}
