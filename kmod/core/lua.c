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

	while (at - reader->regs.sp < LUA_SEARCH_SIZE && reader->budget > 0) {
		/* A large local variable may never have been touched. */
		if (iotrace_lua_read(reader, at, words, sizeof(words))) {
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
	is_known = iotrace_lua_recall(reader, key, &fact);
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
	if (!is_known && !reader->faulted)
		iotrace_lua_remember(reader, key, &fact);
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
	if (reader->budget <= 0)
		known->site.is_exact = false;
	iotrace_lua_study_end(reader, &study);
	known->pid = current->tgid;
	iotrace_cache_write(sites, key, known, sizeof(*known), false);
}

bool iotrace_lua_write_stack(struct iotrace_trace *trace, struct iotrace_ring *ring, u64 id)
{
	struct pt_regs *regs = task_pt_regs(current);
	struct iotrace_rec_lua *rec;
	struct lua_reader *reader;
	bool whole = true;
	unsigned int i;
	u64 thread;

	if (!iotrace_arch_has_user_stack(regs))
		return true;
	reader = iotrace_lua_begin(trace, regs);
	thread = lua_find_thread(reader);
	if (!thread)
		return reader->budget > 0;
	if (!lua_reader_calibrate(reader, thread))
		return true;
	rec = iotrace_ring_reserve(ring, LUA_RECORD(IOTRACE_LUA_FRAMES), IOTRACE_RANK_BULK);
	if (!rec)
		return false;

	iotrace_lua_record_init(reader, rec, thread);
	rec->ticket = id;
	for (i = 0; i < LUA_RESUMERS && thread && whole; i++) {
		lua_walk_start(&reader->walk, thread, i ? NULL : &reader->regs);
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
	iotrace_lua_add_request(reader);
	iotrace_ring_commit(ring, IOTRACE_REC_LUA, reader->end - (void *)rec);
	return true;
}
