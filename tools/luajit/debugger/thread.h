/* SPDX-License-Identifier: GPL-2.0 */
/* Lua threads: the main one, and coroutines. */
#ifndef LUAJIT_DEBUGGER_THREAD_H
#define LUAJIT_DEBUGGER_THREAD_H

#include "luajit/debugger/object.h"

/* Whether @address is a thread of this VM. Never a fault. */
bool thread_belongs(const struct vm *vm, u64 address);
/* As coroutine.status() has it, except that a main thread outside the VM is "idle". */
const char *thread_status(const struct vm *vm, u64 thread);

/* The slots that are in use, from *@first up to *@end. */
void thread_slots(const struct vm *vm, u64 thread, u64 *first, u64 *end);
/* Finds the innermost frame of a Lua function. @walk can go on from there. */
bool thread_lua_frame(const struct vm *vm, u64 thread, struct lua_walk *walk,
		      struct lua_frame *frame);
/* Finds the frame that @slot is in, among the innermost @limit, if its bytecode is known. */
bool thread_frame_of(const struct vm *vm, u64 thread, u64 slot, u32 limit, struct lua_frame *frame);
/* The function that a thread will start with, or 0. Its arguments are in the next slots. */
u64 thread_pending_function(const struct vm *vm, u64 thread);

#endif
