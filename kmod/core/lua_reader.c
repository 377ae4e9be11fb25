// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>
#include <linux/slab.h>

#include "arch/arch.h"
#include "core/lua_reader.h"
#include "core/names.h"

#define LUA_FACTS 4096
#define LUA_SITES 256

/* A frame's text is its chunk's name, a NUL and its function's name. */
#define LUA_NAME_SIZE  63
#define LUA_CHUNK_SIZE (IOTRACE_LUA_TEXT_SIZE - 2 - LUA_NAME_SIZE)

/* A lua_read_fn, and so for at most one word. */
static int lua_read(void *memory, u64 address, void *to, u32 size)
{
	u64 word;

	if (size > sizeof(word) || !iotrace_read_padded(memory, &word, address, size))
		return -EFAULT;
	memcpy(to, &word, size);
	return 0;
}

struct lua_reader *iotrace_lua_begin(struct iotrace_lua *lua, struct pt_regs *regs,
				     struct iotrace_ring *ring)
{
	struct lua_reader *reader = this_cpu_ptr(lua->readers);

	iotrace_reader_begin(&reader->memory, LUA_BUDGET, ring);
	reader->lua = lua;
	reader->study_budget = LUA_STUDY_BUDGET;
	reader->layout = (struct lua_layout){ 0 };
	reader->regs = (struct lua_regs)LUA_REGS(iotrace_arch_register, regs);
	lua_walk_init(&reader->walk, &reader->layout, lua_read, &reader->memory);
	return reader;
}

static u64 lua_mix(u64 key, u64 word)
{
	return rol64((key ^ word) * GOLDEN_RATIO_64, 29);
}

u64 iotrace_lua_key(u64 kind, u64 first, u64 second)
{
	return lua_mix(lua_mix(lua_mix(lua_mix(0, current->tgid), kind), first), second) ?: 1;
}

/* Strings are numbered as they are made, from a random start, so code that is loaded anew differs. */
u64 iotrace_lua_proto_key(struct lua_reader *reader, u64 proto, u64 detail)
{
	const struct lua_walk *walk = &reader->walk;
	u64 id = lua_peek(walk, lua_peek(walk, proto + LUA_PROTO_CHUNK, 8) + LUA_STRING_ID, 4);

	return iotrace_lua_key(lua_mix(proto, id << 32 | lua_peek(walk, proto + LUA_PROTO_SIZE, 4)),
			       lua_peek(walk, proto + LUA_PROTO_FIRST_LINE, 8), detail);
}

bool iotrace_lua_study_begin(struct lua_reader *reader, struct lua_study *study, int cost)
{
	struct iotrace_reader *memory = &reader->memory;

	iotrace_memo_give_up(memory);
	if (reader->study_budget < cost || lua_is_spent(reader))
		return false;
	*study = (struct lua_study){ iotrace_reader_budget(memory), cost, memory->has_failed };
	iotrace_reader_set_budget(memory, cost);
	memory->has_failed = false;
	return true;
}

bool iotrace_lua_study_end(struct lua_reader *reader, const struct lua_study *study)
{
	struct iotrace_reader *memory = &reader->memory;
	bool has_failed = memory->has_failed;

	reader->study_budget -= study->cost - max(iotrace_reader_budget(memory), 0);
	iotrace_reader_set_budget(memory, study->budget);
	memory->has_failed = study->has_failed;
	return !has_failed;
}

void iotrace_lua_record_init(struct lua_reader *reader, struct iotrace_rec_lua *rec, u64 thread)
{
	u64 global = lua_peek(&reader->walk, thread + LUA_THREAD_GLOBAL, 8);
	bool is_main = lua_peek(&reader->walk, global + LUA_G_MAIN, 8) == thread;

	*rec = (struct iotrace_rec_lua){
		.thread = thread,
		.resumer = is_main ? 0 : lua_walk_resumer(&reader->walk, thread),
		.pid = current->tgid,
		.tid = current->pid,
		.flags = is_main ? IOTRACE_LUA_MAIN : 0,
	};
	iotrace_names_current(rec->comm);
	reader->rec = rec;
	reader->end = rec->items;
	reader->last_chunk = 0;
}

/* Gives the last item @length bytes of text, and pads it. */
static void lua_item_close(struct lua_reader *reader, struct iotrace_lua_item *item, u32 length)
{
	item->length = length;
	memset(item->text + length, 0, IOTRACE_REC_ALIGN);
	reader->end = item->text + ALIGN(length, IOTRACE_REC_ALIGN);
}

void iotrace_lua_append(struct lua_reader *reader, struct iotrace_lua_item *item,
			struct lua_name text, u32 most)
{
	u32 room = IOTRACE_LUA_TEXT_SIZE - 1 - item->length, taken = min3(text.length, most, room);

	if (text.word)
		memcpy(item->text + item->length, text.word, taken);
	else if (taken &&
		 !iotrace_read_padded(&reader->memory, item->text + item->length, text.at, taken))
		taken = 0;
	lua_item_close(reader, item, item->length + taken);
}

struct iotrace_lua_item *iotrace_lua_add_item(struct lua_reader *reader, u64 text, u32 length,
					      u32 most)
{
	struct iotrace_lua_item *item = reader->end;

	*item = (struct iotrace_lua_item){ 0 };
	iotrace_lua_append(reader, item, (struct lua_name){ .at = text, .length = length }, most);
	item->flags = item->length < length ? IOTRACE_LUA_ITEM_CUT : 0;
	return item;
}

struct iotrace_lua_item *iotrace_lua_add_frame(struct lua_reader *reader,
					       const struct lua_frame *frame)
{
	bool same = frame->chunk && frame->chunk == reader->last_chunk;
	u32 length = same ? 0 : lua_peek(&reader->walk, frame->chunk + LUA_STRING_LEN, 4);
	u64 text = frame->chunk + LUA_STRING_DATA;
	struct iotrace_lua_item *item = iotrace_lua_add_item(reader, text, length, LUA_CHUNK_SIZE);
	u32 taken = item->length;

	/* The end of a file's name says more than its start. */
	if (taken && taken < length && item->text[0] == '@') {
		lua_item_close(reader, item, 1);
		iotrace_lua_append(reader, item,
				   (struct lua_name){ .at = text + length - (taken - 1),
						      .length = taken - 1 },
				   taken);
		if (item->length < taken)
			lua_item_close(reader, item, 0);
	}
	item->line = frame->line;
	item->first_line = lua_peek(&reader->walk, frame->proto + LUA_PROTO_FIRST_LINE, 4);
	item->other_line = frame->other_line;
	item->trace = frame->trace;
	item->flags |= (same ? IOTRACE_LUA_ITEM_SAME : 0) |
		       (frame->approximate ? IOTRACE_LUA_ITEM_APPROXIMATE : 0);
	reader->last_chunk = frame->chunk;
	reader->rec->nr_frames++;
	return item;
}

/* The call that is in sight may be of a function that has gone on to pcall() by a tail call. */
static struct lua_name lua_protected_name(const struct lua_walk *walk, u64 proto, u64 pc)
{
	struct lua_name name = lua_name_resolve(walk, lua_callee_name(walk, proto, pc));

	if (!lua_name_ends_in(walk, name, LUA_WORD_PCALL))
		return (struct lua_name){ 0 };
	return lua_slot_name(walk, proto, pc, lua_ins_at(walk, pc).a + LUA_CALL_SLOTS);
}

/* Only where the name is goes into the cache. Its text is read each time. */
struct lua_name iotrace_lua_callee(struct lua_reader *reader, u64 proto, u64 pc, bool protected)
{
	const struct lua_walk *walk = &reader->walk;
	u64 key = iotrace_lua_proto_key(reader, proto,
					lua_mix(pc + protected, lua_peek(walk, pc - LUA_INS, 8)));
	struct lua_study study;
	struct lua_fact fact = { .kind = LUA_FACT_NAME };

	if (!iotrace_lua_recall(&reader->lua->facts, key, &fact)) {
		if (!iotrace_lua_study_begin(reader, &study, LUA_FACT_BUDGET))
			return (struct lua_name){ 0 };
		fact.name = protected ? lua_protected_name(walk, proto, pc) :
					lua_callee_name(walk, proto, pc);
		if (lua_is_spent(reader))
			fact.name = (struct lua_name){ 0 };
		if (!iotrace_lua_study_end(reader, &study))
			return (struct lua_name){ 0 };
		iotrace_lua_remember(&reader->lua->facts, key, &fact);
	}
	return lua_name_resolve(walk, fact.name);
}

static void lua_name_frame(struct lua_reader *reader, struct iotrace_lua_item *item,
			   const struct lua_frame *caller)
{
	struct lua_name name = iotrace_lua_callee(reader, caller->proto, caller->pc, false);

	if (!name.length)
		return;
	item->text[item->length++] = '\0';
	iotrace_lua_append(reader, item, name, LUA_NAME_SIZE);
}

bool iotrace_lua_add_frames(struct lua_reader *reader, unsigned int most)
{
	struct lua_frame *frame = &reader->frame;
	struct iotrace_lua_item *callee = NULL;
	int ret;

	/* Each step reads, so the budget bounds a run of C frames. */
	while ((ret = lua_walk_next(&reader->walk, frame)) > 0) {
		iotrace_reader_spend(&reader->memory, LUA_FRAME_COST);
		if (callee && frame->pc)
			lua_name_frame(reader, callee, frame);
		callee = NULL;
		if (!frame->proto)
			continue;
		if (reader->rec->nr_frames == most)
			return false;
		callee = iotrace_lua_add_frame(reader, frame);
	}
	return !ret && !lua_is_spent(reader);
}

/* Any trace of probes may be given Lua's sites, but only one that asks for stacks has the caches. */
static bool lua_has_readers(const struct iotrace_config *config)
{
	return config->flags & (IOTRACE_F_LUA_STACKS | IOTRACE_F_PROBES);
}

u64 iotrace_lua_memory(const struct iotrace_config *config)
{
	u64 readers = lua_has_readers(config) ?
			      sizeof(struct lua_reader) * num_possible_cpus() + LUA_JUMPS_SIZE :
			      0;

	if (!(config->flags & IOTRACE_F_LUA_STACKS))
		return readers;
	return readers + iotrace_cache_memory(LUA_FACTS, sizeof(struct lua_fact)) +
	       iotrace_cache_memory(LUA_SITES, sizeof(struct lua_known_site));
}

int iotrace_lua_init(struct iotrace_lua *lua, const struct iotrace_config *config)
{
	if (!lua_has_readers(config))
		return 0;
	BUILD_BUG_ON(sizeof(struct lua_reader) > PCPU_MIN_UNIT_SIZE);
	lua->readers = alloc_percpu(struct lua_reader);
	lua->jumps = kzalloc(LUA_JUMPS_SIZE, GFP_KERNEL);
	if (!lua->readers || !lua->jumps)
		return -ENOMEM;
	if (!(config->flags & IOTRACE_F_LUA_STACKS))
		return 0;
	return iotrace_cache_init(&lua->facts, LUA_FACTS, sizeof(struct lua_fact)) ?:
		       iotrace_cache_init(&lua->sites, LUA_SITES, sizeof(struct lua_known_site));
}

void iotrace_lua_deinit(struct iotrace_lua *lua)
{
	iotrace_cache_deinit(&lua->sites);
	iotrace_cache_deinit(&lua->facts);
	kfree(lua->jumps);
	free_percpu(lua->readers);
}
