// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include <iotrace/lua_calibrate.h>
#include "base/array.h"
#include "base/error.h"
#include "luajit/debugger/exports.h"
#include "luajit/debugger/vm.h"

/* The global state follows the main thread, which forks make longer. */
#define THREAD_SIZE_MIN	       96
#define THREAD_SIZE_MAX	       160
#define NARROW_THREAD_SIZE_MIN 48
#define STATE_SIZE_MAX	       16384

/* A thread's type byte, and the byte after it, which makes it look like a C function. */
#define THREAD_SIGNATURE (LUA_THREAD | LUA_ID_C << 8)

#define BUILTINS_MIN 32
#define CODE_SPAN    0x10000 /* handlers are 16-bit offsets from the first */

/*
 * The block ends with a bytecode for each builtin in assembly language, numbered on from
 * the real ones. The table of handlers is just before those, and their counts give its size.
 */
static bool find_dispatch(struct vm *vm)
{
	for (u64 at = vm->layout.global + LUA_G_REGISTRY; at < vm->main + STATE_SIZE_MAX; at += 8) {
		u64 first = vm_peek(vm, at, 4), count = 1, entries, table, code, i;

		if (first < LUA_OPS_MIN || first > UINT8_MAX)
			continue;
		while (count <= UINT8_MAX && vm_peek(vm, at + 4 * count, 4) == first + count)
			count++;
		entries = first + count + first - LUA_HEADER_OPS;
		table = at - 8 * entries;
		if (count < BUILTINS_MIN || table <= vm->layout.global)
			continue;
		code = vm_peek(vm, table + 8 * (first + count), 8);
		for (i = 0; i < entries && vm_peek(vm, table + 8 * i, 8) - code < CODE_SPAN; i++)
			;
		if (!code || i < entries)
			continue;
		vm->op_count = first;
		vm->handler_count = first + count;
		vm->dispatch = table - vm->layout.global;
		vm->state_size = ALIGN_UP(at + 4 * count - vm->main, 8);
		return true;
	}
	return false;
}

static bool traces_make_sense(const struct vm *vm)
{
	u64 array = vm->layout.global + vm->layout.traces;
	u64 slots = vm_peek(vm, array + LUA_JIT_TRACE_SLOTS, 4);

	return !vm->layout.traces || !slots ||
	       (slots <= UINT16_MAX + 1 && vm_peek(vm, array, 8) <= LUA_ADDRESS_MASK);
}

static const char *failed_check(struct vm *vm)
{
	struct lua_walk walk = vm_reader(vm);

	if (vm_peek(vm, vm->layout.global + LUA_G_MAIN, 8) != vm->main)
		return "main thread";
	if (lua_type_of(vm_peek(vm, vm->layout.global + LUA_G_REGISTRY, 8)) != LUA_TABLE)
		return "registry";
	if (!find_dispatch(vm))
		return "dispatch table";
	if (!lua_calibrate(&walk, &vm->layout) ||
	    vm->layout.op_header != vm->op_count - LUA_HEADER_OPS)
		return "current thread";
	lua_calibrate_traces(&walk, &vm->layout);
	return traces_make_sense(vm) ? NULL : "traces";
}

/* @main is its main thread. */
static int vm_calibrate(struct vm *vm, struct target *target, u64 main)
{
	const char *check;

	*vm = (struct vm){ .target = target, .main = main };
	vm->layout.global = vm_peek(vm, main + LUA_THREAD_GLOBAL, 8);
	vm->thread_size = vm->layout.global - main;
	check = failed_check(vm);
	if (!check)
		return 0;
	return fail("the VM at 0x%llx in %s fails the layout check of its %s; %s", main,
		    target->name, check,
		    target->cut ? target_advice(target) :
				  "it is corrupt, or not a GC64 LuaJIT 2.1 from 2021 or later");
}

struct search {
	struct target *target;
	u64 *candidates;
	size_t count;
	int err;
	bool narrow; /* there is a VM with 32-bit references */
};

/* A main thread is the only one whose pointer to the global state points just past itself. */
static void search_piece(void *context, u64 address, const u8 *bytes, size_t size)
{
	struct search *search = context;

	for (size_t at = 0; at + 8 <= size; at += 8) {
		u64 word = load_le(bytes + at, 8), here = address + at, thread, gap;

		gap = (word & UINT32_MAX) - (here & UINT32_MAX);
		if (gap > THREAD_SIZE_MAX)
			continue;
		thread = here - LUA_THREAD_GLOBAL;
		if (word - thread >= THREAD_SIZE_MIN && word - thread <= THREAD_SIZE_MAX &&
		    target_peek(search->target, thread + LUA_OBJ_TYPE, 2) == THREAD_SIGNATURE &&
		    !search->err)
			search->err = array_add(&search->candidates, &search->count, &thread,
						sizeof(thread));
		/* There the pointer is at 8, and the type at 5. */
		if (here <= UINT32_MAX && gap + 8 >= NARROW_THREAD_SIZE_MIN &&
		    target_peek(search->target, here - 3, 2) == THREAD_SIGNATURE)
			search->narrow = true;
	}
}

static int explain_absence(struct target *target, bool narrow)
{
	struct exports *exports;
	bool lua, jit;

	if (narrow)
		return fail("%s runs LuaJIT 2.0, or 2.1 without GC64; only GC64 builds can be read",
			    target->name);
	if (target->cut)
		return fail("found no LuaJIT VM in %s; %s", target->name, target_advice(target));
	exports = exports_create(target);
	if (!exports)
		return fail_memory();
	lua = exports_find(exports, "lua_gettop");
	jit = exports_find(exports, "luaJIT_setmode");
	exports_destroy(exports);
	if (jit)
		return fail("%s has loaded LuaJIT, but has no VM; try again once it runs Lua code",
			    target->name);
	if (lua)
		return fail("%s runs plain Lua, not LuaJIT; only LuaJIT 2.1 can be read",
			    target->name);
	return fail("found no LuaJIT VM in %s; give a process that runs LuaJIT", target->name);
}

static int vms_add_sound(struct vms *vms, const struct search *search)
{
	int err = 0;

	if (!search->count)
		return explain_absence(search->target, search->narrow);
	for (size_t i = 0; i < search->count; i++) {
		struct vm vm;

		err = vm_calibrate(&vm, search->target, search->candidates[i]);
		if (!err && array_add(&vms->items, &vms->count, &vm, sizeof(vm)))
			return ERR_FAILED;
	}
	/* Other data can look like a main thread by chance. */
	if (!vms->count && search->narrow)
		return explain_absence(search->target, true);
	return vms->count ? 0 : err;
}

int vms_find(struct vms *vms, struct target *target)
{
	struct search search = { .target = target };
	int err = target_scan(target, search_piece, &search);

	*vms = (struct vms){ 0 };
	err = err ?: search.err ?: vms_add_sound(vms, &search);
	free(search.candidates);
	return err;
}

void vms_deinit(struct vms *vms)
{
	free(vms->items);
}

/* The second part of the table has the bytecodes below FUNCF, and hooks leave it alone. */
static u64 handler(const struct vm *vm, u32 op)
{
	u64 index = op < vm->layout.op_header ? vm->handler_count + op : op;

	return vm_u64(vm, vm->layout.global + vm->dispatch + 8 * index);
}

u64 vm_code(const struct vm *vm)
{
	return handler(vm, 0);
}

int vm_handlers(const struct vm *vm, struct vm_handlers *handlers)
{
	static const u8 after_funcf[] = { LUA_OP_IFUNCF, LUA_OP_JFUNCF, LUA_OP_IFUNCV };

	for (size_t i = 0; i < ARRAY_SIZE(after_funcf); i++) {
		handlers->entries[i] = handler(vm, vm->layout.op_header + after_funcf[i]);
		handlers->returns[i] = handler(vm, LUA_OP_RET + i);
	}
	if (handlers->entries[0] == handlers->entries[2])
		return fail("a debug hook or the compiler is taking the calls of %s; try again",
			    vm->target->name);
	return target_check(vm->target);
}

/* A core leaves out the machine code that came from files. */
static int read_code(struct target *target, u64 address, void *to, u32 size)
{
	const struct map *file = target->pid ? NULL : target_file(target, address);
	int fd = file ? target_open_file(target, file) : -1;
	ssize_t got;

	if (fd < 0)
		return -1;
	got = pread(fd, to, size, (off_t)(file->offset + address - file->start));
	close(fd);
	return got == size ? 0 : -1;
}

static int read_target(void *context, __u64 address, void *to, __u32 size)
{
	const u8 *bytes = target_at(context, address, size);

	if (!bytes)
		return read_code(context, address, to, size);
	memcpy(to, bytes, size);
	return 0;
}

struct lua_walk vm_reader(const struct vm *vm)
{
	struct lua_walk walk;

	lua_walk_init(&walk, &vm->layout, read_target, vm->target);
	return walk;
}

struct lua_walk vm_walk(const struct vm *vm, u64 thread)
{
	struct lua_walk walk = vm_reader(vm);
	u64 cframe = lua_cframe_of(&walk, thread);
	const struct lua_regs *nearest = NULL;

	for (size_t i = 0; cframe && i < vm->target->task_count; i++) {
		const struct lua_regs *regs = &vm->target->tasks[i];

		if (regs->sp <= cframe && (!nearest || regs->sp > nearest->sp))
			nearest = regs;
	}
	lua_walk_start(&walk, thread, nearest);
	if (walk.called_from) {
		struct lua_search search;

		lua_site_find(&search, &walk, &vm->target->site);
		lua_walk_from_site(&walk, &vm->target->site);
	}
	return walk;
}

u64 vm_running(const struct vm *vm)
{
	struct lua_walk walk = vm_reader(vm);

	return lua_walk_running(&walk);
}
