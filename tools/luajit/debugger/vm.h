/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the LuaJIT VMs of a target, and works out the layout of each from its memory.
 * That reads only what never changes, so the target may be running. It needs no symbols.
 */
#ifndef LUAJIT_DEBUGGER_VM_H
#define LUAJIT_DEBUGGER_VM_H

#include <iotrace/lua_site.h>
#include "luajit/debugger/target.h"

struct vm {
	struct target *target;
	struct lua_layout layout;
	u64 main;	   /* the main thread */
	u32 thread_size;   /* of a lua_State */
	u32 state_size;	   /* of the block that holds the main thread and the global state */
	u32 dispatch;	   /* offset of the table of handlers, from the global state */
	u32 op_count;	   /* bytecodes */
	u32 handler_count; /* those, and the builtins that are written in assembly language */
};

struct vms {
	struct vm *items;
	size_t count;
};

/* Fails, with the reason, unless there is at least one. Call vms_deinit() in either case. */
int vms_find(struct vms *vms, struct target *target);
void vms_deinit(struct vms *vms);

/* The machine code that every interpreted call of a Lua function begins and ends in. */
struct vm_handlers {
	u64 entries[3]; /* IFUNCF, JFUNCF, IFUNCV */
	u64 returns[3]; /* RET, RET0, RET1 */
};

/* Fails while a call hook or the recorder has replaced them. The latter is brief: try again. */
int vm_handlers(const struct vm *vm, struct vm_handlers *handlers);
/* An address in the interpreter's machine code. */
u64 vm_code(const struct vm *vm);

/* A walk that has not started, which serves for the helpers of lua_walk.h. */
struct lua_walk vm_reader(const struct vm *vm);
/* A walk of @thread, with the registers of whichever task executes the VM. */
struct lua_walk vm_walk(const struct vm *vm, u64 thread);
/* The thread that is executing, or 0. */
u64 vm_running(const struct vm *vm);

/* Each gives 0, and notes a fault in the target, if the memory is missing. */
static inline u64 vm_u64(const struct vm *vm, u64 address)
{
	return load_le(target_need(vm->target, address, 8), 8);
}

static inline u32 vm_u32(const struct vm *vm, u64 address)
{
	return load_le(target_need(vm->target, address, 4), 4);
}

static inline u16 vm_u16(const struct vm *vm, u64 address)
{
	return load_le(target_need(vm->target, address, 2), 2);
}

static inline u8 vm_u8(const struct vm *vm, u64 address)
{
	return load_le(target_need(vm->target, address, 1), 1);
}

static inline u64 vm_peek(const struct vm *vm, u64 address, size_t size)
{
	return target_peek(vm->target, address, size);
}

#endif
