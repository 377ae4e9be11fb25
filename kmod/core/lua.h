/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads LuaJIT's frames from the current task. It needs no word from user space of where a VM is.
 * Both run in the task's own context, with interrupts off; they take no lock, and bring in no page.
 */
#ifndef IOTRACE_CORE_LUA_H
#define IOTRACE_CORE_LUA_H

#include <linux/iotrace_probe.h>

#include "core/source.h"

#define IOTRACE_LUA_SOURCE 6

struct pt_regs;

/* It has no hooks, and only keeps what the two below need. */
extern const struct iotrace_source iotrace_lua_source;

/* For context.c. Writes the stack, if the task is in Lua. False if there was no room, or no time. */
bool iotrace_lua_write_stack(struct iotrace_trace *trace, struct iotrace_ring *ring, u64 id);

/*
 * At a site in the interpreter. Counts the event as delivered, filtered or lost, and returns 1, 0
 * or a negative errno for those.
 */
int iotrace_lua_write_call(struct iotrace_trace *trace, enum iotrace_lua_event event,
			   struct pt_regs *regs, u64 cgroup, bool with_stacks);

#endif
