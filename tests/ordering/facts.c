// SPDX-License-Identifier: GPL-2.0
/* The module's cache of facts about Lua, when a program has given them all one key. */
static struct {
	u32 tgid;
} task, *current = &task;

#include "core/cache.c"
#include "core/lua_facts.h"

#define KEY 1

_Thread_local unsigned int this_cpu;
static struct iotrace_cache facts;

/* Whether it is given out. If not, nothing of it may be. */
static bool recall(enum lua_fact_kind kind, u32 pid)
{
	struct lua_fact fact = { .kind = kind };
	bool is_known;

	current->tgid = pid;
	is_known = iotrace_lua_recall(&facts, KEY, &fact);
	assert(fact.kind == kind && fact.name.word == (is_known ? (const char *)-1 : NULL));
	return is_known;
}

int main(void)
{
	assert(!iotrace_cache_init(&facts, IOTRACE_CACHE_WAYS, sizeof(struct lua_fact)));
	for (int kept = LUA_FACT_LAYOUT; kept <= LUA_FACT_LINES; kept++) {
		struct lua_fact fact = { .kind = kept, .name.word = (const char *)-1 };

		current->tgid = 1;
		iotrace_lua_remember(&facts, KEY, &fact);
		for (int asked = LUA_FACT_LAYOUT; asked <= LUA_FACT_LINES; asked++) {
			assert(recall(asked, 1) == (asked == kept));
			assert(!recall(asked, 2));
		}
	}
	return 0;
}
