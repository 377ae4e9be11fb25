// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "luajit/debugger/ctype.h"
#include "luajit/debugger/heap.h"

#define PREFETCH_AHEAD 8

struct heap_walk {
	const struct vm *vm;
	heap_visit_fn visit;
	void *context;
	u64 bytes;
};

int heap_corrupt(const struct vm *vm, u64 address, const char *what)
{
	const struct target *target = vm->target;

	return fail("the heap of %s is corrupt at 0x%llx: %s; %s", target->name, address, what,
		    target->cut || target->moving ? target_advice(target) :
						    "bt and val may still read the rest");
}

/* Follows the links from @object, up to @last or a null one. @only is a type, or LUA_NIL. */
/* NOLINTNEXTLINE(misc-no-recursion): a thread has a list of upvalues, and those have none. */
static int walk_list(struct heap_walk *walk, u64 object, u64 last, enum lua_type only)
{
	const struct vm *vm = walk->vm;
	u64 steps = 0, landmark = 0;
	int err;

	for (; object; object = object == last ? 0 : vm_u64(vm, object + LUA_OBJ_NEXT)) {
		enum lua_type type = object_type(vm, object);
		u64 size = object_size(vm, object, type);

		if (type == LUA_NIL || (only != LUA_NIL && type != only))
			return heap_corrupt(vm, object,
					    "a list of objects leads to something else");
		/* A landmark that moves at each power of two falls inside any cycle in the end. */
		if (object == landmark)
			return heap_corrupt(vm, object, "a list of objects is a cycle");
		steps++;
		if (!(steps & (steps - 1)))
			landmark = object;
		/* This bounds all the work on objects that overlap. */
		walk->bytes += size;
		if (walk->bytes > vm->target->size || vm->target->faulted)
			return heap_corrupt(vm, object, "an object does not fit in memory");

		walk->visit(walk->context, object, type, size);
		if (type != LUA_THREAD)
			continue;
		err = walk_list(walk, vm_u64(vm, object + LUA_THREAD_UPVALUES), 0, LUA_UPVALUE);
		if (err)
			return err;
	}
	return 0;
}

static u64 string_buckets(const struct vm *vm)
{
	return vm_u32(vm, vm->layout.global + LUA_G_STRING_MASK) + 1ULL;
}

/* The lowest bit of a chain's head says which hash the chain uses. */
static u64 chain_head(const u8 *heads, u64 index)
{
	return load_le(heads + 8 * index, 8) & ~1ULL;
}

static int walk_strings(struct heap_walk *walk)
{
	const struct vm *vm = walk->vm;
	u64 table = vm_u64(vm, vm->layout.global + LUA_G_STRINGS), count = string_buckets(vm);
	const u8 *heads = target_at(vm->target, table, 8 * count);
	int err = 0;

	if (!heads)
		return heap_corrupt(vm, table, "the table of strings is missing");
	for (u64 i = 0; !err && i < count; i++) {
		/* Hashing scatters the strings, so nearly each would miss the cache. */
		if (i + PREFETCH_AHEAD < count && chain_head(heads, i + PREFETCH_AHEAD))
			__builtin_prefetch(
				target_at(vm->target, chain_head(heads, i + PREFETCH_AHEAD), 1));
		err = walk_list(walk, chain_head(heads, i), 0, LUA_STRING);
	}
	return err;
}

int heap_for_each(const struct vm *vm, heap_visit_fn visit, void *context)
{
	struct heap_walk walk = { vm, visit, context, 0 };
	u64 finalizing = vm_u64(vm, vm->layout.global + LUA_G_FINALIZING);
	int err = walk_list(&walk, vm_u64(vm, vm->layout.global + LUA_G_OBJECTS), 0, LUA_NIL);

	/* Objects that wait for their finalizer are in a ring, which is held by its last. */
	if (!err && finalizing)
		err = walk_list(&walk, vm_u64(vm, finalizing), finalizing, LUA_NIL);
	return err ?: walk_strings(&walk);
}

static u64 compiler_size(const struct vm *vm)
{
	u64 at = vm->layout.global + vm->layout.traces;

	if (!vm->layout.traces)
		return 0;
	return 8ULL * (vm_u32(vm, at + LUA_JIT_IR_TOP) - vm_u32(vm, at + LUA_JIT_IR_BOTTOM)) +
	       (u64)LUA_SNAP_SIZE * vm_u32(vm, at + LUA_JIT_SNAPS) +
	       4ULL * vm_u32(vm, at + LUA_JIT_SNAP_ENTRIES) +
	       8ULL * vm_u32(vm, at + LUA_JIT_TRACE_SLOTS);
}

static u64 light_segments_size(const struct vm *vm)
{
	u64 last = vm_u8(vm, vm->layout.global + LUA_G_LIGHTUD_LAST), room = 2;

	if (!vm_u64(vm, vm->layout.global + LUA_G_LIGHTUD_SEGMENTS))
		return 0;
	while (room <= last)
		room *= 2;
	return 4 * room;
}

void heap_parts(const struct vm *vm, struct heap_part parts[HEAP_PARTS])
{
	u64 buffer = vm->layout.global + LUA_G_BUFFER;
	u32 buffer_size =
		vm_u64(vm, buffer + LUA_BUFFER_END) - vm_u64(vm, buffer + LUA_BUFFER_START);

	parts[0] = (struct heap_part){ "global state", vm->state_size - vm->thread_size };
	parts[1] = (struct heap_part){ "string table", 8 * string_buckets(vm) };
	parts[2] = (struct heap_part){ "scratch buffer", buffer_size };
	parts[3] = (struct heap_part){ "C types", ctypes_size(vm) };
	parts[4] = (struct heap_part){ "compiler", compiler_size(vm) };
	parts[5] = (struct heap_part){ "light userdata", light_segments_size(vm) };
}
