/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the lua*.c files share: the reading of a VM, and the writing of a LUA record. Everything
 * here runs in a reader's context. All that is read is the traced program's to forge, and it only
 * ever goes into a record.
 */
#ifndef IOTRACE_CORE_LUA_READER_H
#define IOTRACE_CORE_LUA_READER_H

#include <iotrace/lua_site.h>

#include "core/lua.h"
#include "core/lua_facts.h"
#include "core/reader.h"

/* What one event may cost, and what a frame does besides its reads. */
#define LUA_BUDGET     6144
#define LUA_FRAME_COST 6
/* And what it may spend besides on things that are then cached: in all, and on one of them. */
#define LUA_STUDY_BUDGET 8192
#define LUA_SITE_BUDGET	 4096
#define LUA_FACT_BUDGET	 2048

#define LUA_JUMP_HASH_BITS 12
#define LUA_JUMPS_SIZE	   (BIT(LUA_JUMP_HASH_BITS) / BITS_PER_BYTE)

#define LUA_ITEM_SIZE (sizeof(struct iotrace_lua_item) + IOTRACE_LUA_TEXT_SIZE)
/* With room for the request, and for the word in which the last text ends. */
#define LUA_RECORD(items) \
	(sizeof(struct iotrace_rec_lua) + ((items) + 1) * LUA_ITEM_SIZE + sizeof(u64))

/* As a fact does, it says whose it is. */
struct lua_known_site {
	struct iotrace_slot slot;
	u32 pid;
	struct lua_site site;
};

/* Each CPU has one, since it is too large for a handler's stack. */
struct lua_reader {
	struct iotrace_reader memory;
	struct lua_walk walk;
	struct lua_layout layout;
	struct lua_regs regs;
	struct iotrace_lua *lua;
	int study_budget;

	struct iotrace_rec_lua *rec;
	void *end; /* of its items */
	u64 last_chunk;
	struct lua_frame frame; /* the last that was walked */

	struct lua_known_site known;
	struct lua_search search;
	u32 method_at; /* where the last of nginx's requests had its method */

	u64 draft[LUA_RECORD(IOTRACE_LUA_FRAMES) / sizeof(u64)]; /* of a stack's record */
};

/* Gives this CPU's reader. @ring is as for iotrace_reader_begin(). */
struct lua_reader *iotrace_lua_begin(struct iotrace_lua *lua, struct pt_regs *regs,
				     struct iotrace_ring *ring);

static __always_inline __u64 lua_peek(const struct lua_walk *walk, __u64 address, __u32 size)
{
	return iotrace_read_number(walk->context, address, size);
}

static inline bool lua_is_spent(const struct lua_reader *reader)
{
	return iotrace_reader_budget(&reader->memory) <= 0;
}

/* Of the current process, a kind of fact, and two words that tell it from others. Never 0. */
u64 iotrace_lua_key(u64 kind, u64 first, u64 second);
/* The same for what belongs to a prototype, whose address another may have had. */
u64 iotrace_lua_proto_key(struct lua_reader *reader, u64 proto, u64 detail);

/* Work on something that is to be cached has a budget of its own, so that it cuts no stack short. */
struct lua_study {
	int budget, cost;
	bool has_failed;
};

/* False if the event cannot afford it. */
bool iotrace_lua_study_begin(struct lua_reader *reader, struct lua_study *study, int cost);
/* Whether all that it wanted to read was in memory. */
bool iotrace_lua_study_end(struct lua_reader *reader, const struct lua_study *study);

void iotrace_lua_record_init(struct lua_reader *reader, struct iotrace_rec_lua *rec, u64 thread);
/* Adds an item with up to @most of the @length bytes at @text. */
struct iotrace_lua_item *iotrace_lua_add_item(struct lua_reader *reader, u64 text, u32 length,
					      u32 most);
/* Adds text to the last item, as far as it can be read and there is room. */
void iotrace_lua_append(struct lua_reader *reader, struct iotrace_lua_item *item,
			struct lua_name text, u32 most);
/* The name of what the bytecode at @pc calls; or of its first argument, if it calls pcall(). */
struct lua_name iotrace_lua_callee(struct lua_reader *reader, u64 proto, u64 pc, bool protected);
struct iotrace_lua_item *iotrace_lua_add_frame(struct lua_reader *reader,
					       const struct lua_frame *frame);
/* Adds the walk's Lua frames, up to @most in all. Returns whether it came to their end. */
bool iotrace_lua_add_frames(struct lua_reader *reader, unsigned int most);

/* In lua_nginx.c. Adds the request that the record's coroutine works for, if there is one. */
void iotrace_lua_add_request(struct lua_reader *reader);

#endif
