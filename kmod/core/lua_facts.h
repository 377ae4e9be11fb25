/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What has been worked out about a VM, for later events of its process. In that process, with
 * interrupts off. A program can give any two things one key, so each entry says whose it is, and
 * what: a name holds a pointer into the module, which nothing else may pass for.
 */
#ifndef IOTRACE_CORE_LUA_FACTS_H
#define IOTRACE_CORE_LUA_FACTS_H

#include <iotrace/lua_code.h>
#include <linux/sched.h>

#include "core/cache.h"

enum lua_fact_kind {
	LUA_FACT_LAYOUT,
	LUA_FACT_NAME,
	LUA_FACT_LINES,
};

struct lua_fact {
	struct iotrace_slot slot;
	u32 pid;
	enum lua_fact_kind kind;
	union {
		struct lua_layout layout;
		struct lua_name name;
		u64 lines;
	};
};

/*
 * The caller sets the kind of @fact, and zeroes the rest. If none is known, it stays so. @facts may
 * be zeroed, and then keeps nothing.
 */
static inline bool iotrace_lua_recall(struct iotrace_cache *facts, u64 key, struct lua_fact *fact)
{
	struct lua_fact known;
	int at = facts->keys ? iotrace_cache_read(facts, key, &known, sizeof(known)) : -1;

	if (at < 0 || known.pid != current->tgid || known.kind != fact->kind)
		return false;
	*fact = known;
	iotrace_cache_use(facts, at, false);
	return true;
}

static inline void iotrace_lua_remember(struct iotrace_cache *facts, u64 key, struct lua_fact *fact)
{
	fact->pid = current->tgid;
	if (facts->keys)
		iotrace_cache_write(facts, key, fact, sizeof(*fact), false);
}

#endif
