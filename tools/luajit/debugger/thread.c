// SPDX-License-Identifier: GPL-2.0
#include "luajit/debugger/thread.h"

#define STATUS_YIELDED 1 /* higher ones are errors */
/* More than LuaJIT ever allows, with the room that it adds to report an overflow. */
#define STACK_SLOTS_MAX (1 << 18)

bool thread_belongs(const struct vm *vm, u64 address)
{
	return object_type(vm, address) == LUA_THREAD &&
	       vm_peek(vm, address + LUA_THREAD_GLOBAL, 8) == vm->layout.global;
}

const char *thread_status(const struct vm *vm, u64 thread)
{
	u8 status = vm_u8(vm, thread + LUA_THREAD_STATUS);

	if (thread == vm_running(vm))
		return "running";
	if (status)
		return status == STATUS_YIELDED ? "suspended" : "dead";
	if (vm_u64(vm, thread + LUA_THREAD_CFRAME))
		return "normal";
	if (thread == vm->main)
		return "idle";
	return vm_u64(vm, thread + LUA_THREAD_TOP) == vm_u64(vm, thread + LUA_THREAD_BASE) ?
		       "dead" :
		       "suspended";
}

void thread_slots(const struct vm *vm, u64 thread, u64 *first, u64 *end)
{
	struct lua_walk walk = vm_walk(vm, thread);
	struct lua_frame frame;

	*first = walk.stack + 2 * LUA_SLOT;
	*end = vm_u64(vm, thread + LUA_THREAD_TOP);
	/* A Lua function does not keep the top up to date while it runs. */
	if (walk.cframe && lua_walk_next(&walk, &frame) > 0) {
		if (frame.proto)
			*end = frame.base + LUA_SLOT * vm_u8(vm, frame.proto + LUA_PROTO_SLOTS);
		*end = min_u64(max_u64(*end, frame.base), walk.stack_end);
	}
	if (*end < *first || *end > walk.stack_end || *end - *first > STACK_SLOTS_MAX * LUA_SLOT) {
		target_fault(vm->target, thread);
		*end = *first;
	}
}

bool thread_lua_frame(const struct vm *vm, u64 thread, struct lua_walk *walk,
		      struct lua_frame *frame)
{
	*walk = vm_walk(vm, thread);
	while (lua_walk_next(walk, frame) > 0)
		if (frame->proto)
			return true;
	return false;
}

bool thread_frame_of(const struct vm *vm, u64 thread, u64 slot, u32 limit, struct lua_frame *frame)
{
	struct lua_walk walk = vm_walk(vm, thread);

	while (limit-- && lua_walk_next(&walk, frame) > 0)
		if (frame->base - 2 * LUA_SLOT <= slot)
			return frame->pc && !frame->approximate && !frame->compiled;
	return false;
}

u64 thread_pending_function(const struct vm *vm, u64 thread)
{
	u64 first, end, value;

	thread_slots(vm, thread, &first, &end);
	if (first == end || vm_u64(vm, thread + LUA_THREAD_BASE) != first ||
	    vm_u64(vm, thread + LUA_THREAD_CFRAME) || thread == vm->main)
		return 0;
	value = vm_u64(vm, first);
	return lua_type_of(value) == LUA_FUNCTION ? value & LUA_ADDRESS_MASK : 0;
}
