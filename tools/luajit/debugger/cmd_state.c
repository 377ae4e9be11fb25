// SPDX-License-Identifier: GPL-2.0
/* vms, vmst, mainL, curL, g, globtab and reg. */
#include "base/error.h"
#include "base/units.h"
#include "luajit/debugger/show.h"
#include "luajit/debugger/thread.h"

static void print_layout(struct printer *print, const struct vm *vm)
{
	struct vm_handlers handlers;

	print_open(print, "layout", '{');
	print_number(print, "thread_size", NULL, vm->thread_size);
	print_number(print, "state_size", NULL, vm->state_size);
	print_number(print, "current", NULL, vm->layout.running);
	print_number(print, "traces", NULL, vm->layout.traces);
	print_number(print, "dispatch", NULL, vm->dispatch);
	print_number(print, "bytecodes", NULL, vm->op_count);
	if (!vm_handlers(vm, &handlers)) {
		print_open(print, "entries", '[');
		for (size_t i = 0; i < ARRAY_SIZE(handlers.entries); i++)
			print_address(print, NULL, NULL, NULL, handlers.entries[i]);
		print_close(print, ']');
		print_open(print, "returns", '[');
		for (size_t i = 0; i < ARRAY_SIZE(handlers.returns); i++)
			print_address(print, NULL, NULL, NULL, handlers.returns[i]);
		print_close(print, ']');
	}
	print_close(print, '}');
}

int lua_vms(struct query *query)
{
	struct printer *print = &query->print;

	for (size_t i = 0; i < query->vms->count; i++) {
		const struct vm *vm = &query->vms->items[i];
		const struct map *file = target_file(query->target, vm_code(vm));

		print_begin(print, "vm");
		print_number(print, "vm", "vm=", (s64)i + 1);
		print_address(print, "main", " ", "lua_State", vm->main);
		print_address(print, "global", " ", "global_State", vm->layout.global);
		print_number(print, "bytes", " ", (s64)vm_heap_bytes(vm));
		print_words(print, " bytes");
		print_flag(print, "running", ", running", vm_running(vm));
		if (file)
			print_text(print, "file", ", in ", file->path);
		print_layout(print, vm);
		print_end(print);
	}
	return 0;
}

struct state_name {
	const char *key, *words;
};

static const struct state_name *state_name(const struct vm *vm, int32_t state)
{
	static const struct state_name compiled = { "compiled", "compiled Lua code" };
	static const struct state_name idle = { "idle", "outside the VM (no Lua code is running)" };
	static const struct state_name compiled_gc = {
		"gc_compiled", "garbage collector (from compiled Lua code)"
	};
	static const struct state_name names[] = {
		[LUA_VM_INTERPRETER] = { "interpreted", "interpreted" },
		[LUA_VM_C] = { "c", "C code (from interpreted Lua code)" },
		[LUA_VM_GC] = { "gc", "garbage collector (from interpreter)" },
		[LUA_VM_EXIT] = { "exit", "trace exit handler" },
		[LUA_VM_RECORDER] = { "recorder", "trace recorder" },
		[LUA_VM_OPTIMIZER] = { "optimizer", "optimizer" },
		[LUA_VM_ASSEMBLER] = { "assembler", "assembler" },
	};

	if (state >= 0)
		return &compiled;
	if (~state == LUA_VM_GC &&
	    vm_u64(vm, vm->layout.global + vm->layout.running + LUA_CUR_JIT_BASE))
		return &compiled_gc;
	if (~state <= LUA_VM_C && !vm_running(vm))
		return &idle;
	return ~state <= LUA_VM_ASSEMBLER ? &names[~state] : NULL;
}

int lua_vmst(struct query *query)
{
	const struct state_name *name;
	int32_t state;
	u64 thread;
	int err = query_thread(query, query_arg(query, 0), &thread);

	if (err)
		return err;
	state = (int32_t)vm_u32(query->vm, query->vm->layout.global + LUA_G_VMSTATE);
	/* There is no trace 0. That is a VM that has yet to run any code, or on arm64 any trace. */
	if (!state) {
		struct lua_walk walk = vm_walk(query->vm, vm_running(query->vm));

		state = walk.jit_base ? walk.trace : ~LUA_VM_C;
	}
	name = state_name(query->vm, state);
	if (!name)
		return fail(
			"the VM of %s is in state %d, which LuaJIT does not have; it is corrupt",
			query->target->name, state);
	print_begin(&query->print, "vm_state");
	print_text(&query->print, "state", NULL, name->key);
	print_words(&query->print, "current VM state: %s", name->words);
	if (state > 0) {
		print_number(&query->print, "trace", " (trace #", state);
		print_words(&query->print, ")");
	}
	print_end(&query->print);
	return 0;
}

int lua_main_thread(struct query *query)
{
	show_address_record(query, "thread", "lua_State", query->vm->main);
	return 0;
}

int lua_current_thread(struct query *query)
{
	show_address_record(query, "thread", "lua_State", vm_running(query->vm) ?: query->vm->main);
	return 0;
}

int lua_global_state(struct query *query)
{
	u64 thread;
	int err = query_thread(query, query_arg(query, 0), &thread);

	if (!err)
		show_address_record(query, "global_state", "global_State",
				    query->vm->layout.global);
	return err;
}

int lua_globtab(struct query *query)
{
	u64 thread;
	int err = query_thread(query, query_arg(query, 0), &thread);

	if (!err)
		show_address_record(query, "table", "GCtab",
				    vm_u64(query->vm, thread + LUA_THREAD_ENV));
	return err;
}

/* Keys are pointers, as C modules use; numbers, as luaL_ref() gives; or strings. */
static int find_registered(struct query *query, const char *key, u64 *slot)
{
	struct table_cursor cursor = table_open(query->vm, vm_registry(query->vm));
	struct pointer pointer = { 0 };
	u64 number = 0;
	bool is_number = parse_u64(key, &number), is_pointer = query_is_pointer(key);
	int err = is_pointer ? query_pointer(query, key, &pointer) : 0;

	*slot = table_slot(query->vm, vm_registry(query->vm), key);
	while (!err && !*slot && table_next(&cursor)) {
		enum lua_type type = lua_type_of(cursor.key);

		if ((is_number && type == LUA_NUMBER &&
		     lua_number_of(cursor.key) == (double)number) ||
		    (is_pointer && type == LUA_LIGHTUD &&
		     lua_light_pointer(query->vm, cursor.key) == pointer.address))
			*slot = cursor.slot;
	}
	if (!err && !*slot)
		return fail(
			"the registry has no key %s; 'iotracectl lua val 0x%llx' lists its keys",
			key, vm_registry(query->vm));
	return err;
}

static bool names_thread(struct query *query, const char *word)
{
	struct pointer pointer;

	return !strcmp(word, "L") ||
	       (query_is_pointer(word) && !query_pointer(query, word, &pointer) &&
		object_type(query->vm, pointer.address) == LUA_THREAD);
}

int lua_reg(struct query *query)
{
	bool has_thread = query->count == 2 ||
			  (query->count && names_thread(query, query->args[0]));
	const char *key = query_arg(query, has_thread);
	u64 thread, slot = 0;
	int err = query_thread(query, has_thread ? query->args[0] : NULL, &thread);

	if (!err && key)
		err = find_registered(query, key, &slot);
	if (!err && key)
		show_value_record(query, vm_u64(query->vm, slot), slot);
	else if (!err)
		show_address_record(query, "table", "GCtab", vm_registry(query->vm));
	return err;
}
