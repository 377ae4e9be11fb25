// SPDX-License-Identifier: GPL-2.0
/* The Lua stack of an event. */
#include <iotrace/lua_calibrate.h>
#include <linux/sched/task_stack.h>

#include "arch/arch.h"
#include "core/lua_reader.h"

/* How much C code may lie between the VM and a system call, in bytes of stack. */
#define LUA_SEARCH_SIZE	 SZ_32K
#define LUA_SEARCH_WORDS 32
#define LUA_RESUMERS	 8

static_assert(LUA_RECORD(IOTRACE_LUA_FRAMES) < IOTRACE_RECORD_MAX);

/* A C frame of the VM's names a thread that names it back. @words are those at @cframe. */
static u64 lua_thread_at(struct lua_reader *reader, u64 cframe, const u64 *words)
{
	u64 previous = words[LUA_CFRAME_PREVIOUS / sizeof(u64)];
	u64 thread = words[LUA_CFRAME_THREAD / sizeof(u64)];

	if (!thread || thread % LUA_SLOT || thread > LUA_ADDRESS_MASK ||
	    (previous && previous - cframe >= LUA_WALK_STACK_MAX))
		return 0;
	return lua_cframe_of(&reader->walk, thread) == cframe ? thread : 0;
}

/* The coroutine that the task is running, which has the innermost such frame; or 0. */
static u64 lua_find_thread(struct lua_reader *reader)
{
	const unsigned int needed = max(LUA_CFRAME_PREVIOUS, LUA_CFRAME_THREAD) / sizeof(u64) + 1;
	u64 at = ALIGN(reader->regs.sp, LUA_CFRAME_ALIGN), words[LUA_SEARCH_WORDS], thread;
	unsigned int i;

	while (at - reader->regs.sp < LUA_SEARCH_SIZE && !lua_is_spent(reader)) {
		/* A large local variable may never have been touched. */
		if (!iotrace_read_words(&reader->memory, words, at, ARRAY_SIZE(words))) {
			at = PAGE_ALIGN(at + 1);
			continue;
		}
		for (i = 0; i + needed <= ARRAY_SIZE(words); i += LUA_CFRAME_ALIGN / sizeof(u64)) {
			thread = lua_thread_at(reader, at, words + i);
			if (thread)
				return thread;
			at += LUA_CFRAME_ALIGN;
		}
	}
	return 0;
}

static bool lua_reader_calibrate(struct lua_reader *reader, u64 thread)
{
	struct lua_layout *layout = &reader->layout;
	struct lua_walk *walk = &reader->walk;
	struct lua_fact fact = { .kind = LUA_FACT_LAYOUT };
	bool is_known;
	u64 key;

	layout->global = lua_peek(walk, thread + LUA_THREAD_GLOBAL, 8);
	if (!lua_is(walk, thread, LUA_THREAD))
		return false;
	/* The seed tells a VM from one that was at its address before. */
	key = iotrace_lua_key(0, layout->global, lua_peek(walk, layout->global + LUA_G_SEED, 8));
	is_known = iotrace_lua_recall(&reader->lua->facts, key, &fact);
	if (is_known)
		*layout = fact.layout;
	else if (!lua_calibrate(walk, layout))
		return false;
	if (!layout->traces &&
	    lua_peek(walk, layout->global + layout->running + LUA_CUR_JIT_BASE, 8)) {
		lua_calibrate_traces(walk, layout);
		is_known = false;
	}
	fact.layout = *layout;
	if (!is_known && !reader->memory.has_failed)
		iotrace_lua_remember(&reader->lua->facts, key, &fact);
	return true;
}

/* Compiled code can be thrown away, and other code put at its address. */
static u64 lua_site_key(const struct lua_walk *walk)
{
	u64 trace = lua_trace_of(walk, walk->trace);

	return iotrace_lua_key(iotrace_lua_key(walk->called_from, trace,
					       lua_peek(walk, trace + LUA_TRACE_PC, 8)),
			       lua_peek(walk, trace + LUA_TRACE_IR, 8),
			       lua_peek(walk, trace + LUA_TRACE_FIRST_INS, 8));
}

static void lua_find_site(struct lua_reader *reader)
{
	struct iotrace_cache *sites = &reader->lua->sites;
	struct lua_known_site *known = &reader->known;
	u64 key = lua_site_key(&reader->walk);
	int at = iotrace_cache_read(sites, key, known, sizeof(*known));
	struct lua_study study;

	if (at >= 0 && known->pid == current->tgid) {
		iotrace_cache_use(sites, at, false);
		return;
	}
	known->site.count = 0;
	if (!iotrace_lua_study_begin(reader, &study, LUA_SITE_BUDGET))
		return;
	lua_site_find(&reader->search, &reader->walk, &known->site);
	if (lua_is_spent(reader))
		known->site.is_exact = false;
	iotrace_lua_study_end(reader, &study);
	known->pid = current->tgid;
	iotrace_cache_write(sites, key, known, sizeof(*known), false);
}

/* Adds the frames of the walk, which has just started, and of the coroutines that wait for it. */
static void lua_add_stack(struct lua_reader *reader)
{
	struct iotrace_rec_lua *rec = reader->rec;
	u64 thread = rec->thread;
	bool whole = true;
	unsigned int i;

	for (i = 0; i < LUA_RESUMERS && thread && whole; i++) {
		if (i)
			lua_walk_start(&reader->walk, thread, NULL);
		if (reader->walk.called_from) {
			lua_find_site(reader);
			lua_walk_from_site(&reader->walk, &reader->known.site);
		}
		if (!i)
			rec->height = reader->walk.base - reader->walk.stack;
		whole = iotrace_lua_add_frames(reader, IOTRACE_LUA_FRAMES);
		thread = i ? lua_walk_resumer(&reader->walk, thread) : rec->resumer;
	}
	rec->flags |= whole && !thread ? 0 : IOTRACE_LUA_CUT;
}

/* That fills in the record from its height on, and depends on nothing but these and its reads. */
static void lua_recall_stack(struct lua_reader *reader, struct iotrace_memo *memo)
{
	void *result = (void *)reader->rec + offsetof(struct iotrace_rec_lua, height), *end;
	const struct {
		struct lua_walk walk;
		struct lua_layout layout;
		u64 resumer;
		u32 pid, flags;
	} inputs = { reader->walk, reader->layout, reader->rec->resumer, current->tgid,
		     reader->rec->flags };

	BUILD_BUG_ON(offsetof(struct iotrace_rec_lua, height) % sizeof(u64));
	/* The request must have room after it. */
	end = iotrace_memo_begin(memo, &reader->memory, &inputs, sizeof(inputs), result,
				 sizeof(u64) + IOTRACE_LUA_FRAMES * LUA_ITEM_SIZE);
	if (end) {
		reader->end = end;
		return;
	}
	lua_add_stack(reader);
	iotrace_memo_end(&reader->memory, result, reader->end);
}

bool iotrace_lua_write_stack(struct iotrace_lua *lua, struct iotrace_memo *memo,
			     struct iotrace_ring *ring, u64 id, bool may_pause)
{
	struct lua_reader *reader =
		iotrace_lua_begin(lua, task_pt_regs(current), may_pause ? ring : NULL);
	struct iotrace_rec_lua *rec = (void *)reader->draft;
	u64 thread = lua_find_thread(reader);

	if (!thread)
		return !lua_is_spent(reader);
	if (!lua_reader_calibrate(reader, thread))
		return true;

	iotrace_lua_record_init(reader, rec, thread);
	rec->ticket = id;
	lua_walk_start(&reader->walk, thread, &reader->regs);
	lua_recall_stack(reader, memo);
	iotrace_lua_add_request(reader);
	return iotrace_reader_publish(&reader->memory, ring, IOTRACE_REC_LUA, rec, reader->end);
}
