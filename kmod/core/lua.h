/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads LuaJIT's frames from the current task. It needs no word from user space of where a VM is.
 * The readers run in the task's own context, with interrupts off; they take no lock, and bring in no page.
 */
#ifndef IOTRACE_CORE_LUA_H
#define IOTRACE_CORE_LUA_H

#include <linux/iotrace_probe.h>

#include "core/trace.h"

struct iotrace_memo;
struct pt_regs;

struct iotrace_lua {
	struct lua_reader __percpu *readers;
	struct iotrace_cache facts, sites;
	/* By a hash, the frames that have made a tail call. A stale bit only costs needless records. */
	unsigned long *jumps;
	bool has_jumps;
};

/* Process context. @lua begins zeroed. Also if init fails, deinit follows. */
u64 iotrace_lua_memory(const struct iotrace_config *config);
int iotrace_lua_init(struct iotrace_lua *lua, const struct iotrace_config *config);
void iotrace_lua_deinit(struct iotrace_lua *lua);

/*
 * For context.c, in a reader's context. Writes the stack, if the task is in Lua. False if there was
 * no room, or no time.
 */
bool iotrace_lua_write_stack(struct iotrace_lua *lua, struct iotrace_memo *memo,
			     struct iotrace_ring *ring, u64 id, bool may_pause);

/*
 * At a site in the interpreter. Counts the event as delivered, filtered or lost, and returns 1, 0
 * or a negative errno for those.
 */
int iotrace_lua_write_call(struct iotrace_trace *trace, enum iotrace_lua_event event,
			   struct pt_regs *regs, u64 cgroup, bool with_stacks);

#endif
