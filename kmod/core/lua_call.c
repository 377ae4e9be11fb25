// SPDX-License-Identifier: GPL-2.0
/* The entries and returns of interpreted Lua functions, and the ends of their tail calls. */
#include "core/context.h"
#include "core/lua_reader.h"

/* With IOTRACE_F_LUA_LOCALS: the room for them, and how much is shown of how many tables. */
#define LUA_LOCALS_SIZE	 SZ_8K
#define LUA_TABLES	 16
#define LUA_ENTRIES	 16
#define LUA_TABLE_REACH	 64 /* slots of each of its two parts */
#define LUA_SHORT_STRING 48

/* The function's frame, its caller's or its link, the name that it was called by, and its lines. */
#define LUA_CALL_ITEMS 4

static_assert(LUA_RECORD(LUA_CALL_ITEMS + IOTRACE_LUA_VALUES) + LUA_LOCALS_SIZE <
	      IOTRACE_RECORD_MAX);
static_assert(BITS_PER_TYPE(u64) >= IOTRACE_MAX_LINES);

/* What a handler of the interpreter finds in its registers. */
struct lua_call {
	enum iotrace_lua_event event;
	u64 thread, base, proto;
	struct lua_operands operands;
	u64 lines;  /* a bit for each of the trace's lines that is in the function */
	u32 height; /* only of an end, which has no prototype */
};

static bool lua_is_entry(enum iotrace_lua_event event)
{
	return event == IOTRACE_LUA_ENTRY || event == IOTRACE_LUA_VARARG_ENTRY;
}

/* Whether a function that is not Lua's has returned, or an error has been caught. */
static bool lua_is_end(enum iotrace_lua_event event)
{
	return event >= IOTRACE_LUA_C_RETURN;
}

/* False for a hit that is no event, because the same handler is run twice for one. */
static bool lua_call_init(struct lua_reader *reader, struct lua_call *call)
{
	struct lua_walk *walk = &reader->walk;
	u64 function;

	call->thread = lua_peek(walk, reader->regs.sp + LUA_CFRAME_THREAD, 8);
	call->base = reader->regs.base;
	if (lua_is_entry(call->event))
		call->operands = lua_entry_operands(walk, &reader->regs,
						    call->event == IOTRACE_LUA_VARARG_ENTRY);
	else if (call->event == IOTRACE_LUA_RETURN)
		call->operands = lua_return_operands(walk, &reader->regs);
	function = lua_peek(walk, call->base - 2 * LUA_SLOT, 8) & LUA_ADDRESS_MASK;
	call->proto = lua_peek(walk, function + LUA_FUNC_CODE, 8) - LUA_PROTO_CODE;

	/* A vararg function returns again from its lower frame, with a link for its pc. */
	if (!lua_is(walk, call->thread, LUA_THREAD) || !lua_is(walk, call->proto, LUA_PROTO) ||
	    !lua_proto_has(walk, call->proto, reader->regs.pc - LUA_INS))
		return false;
	/* An entry that finds the stack too small is made again, once that has grown. */
	return !lua_is_entry(call->event) ||
	       call->operands.stack_end <= lua_peek(walk, call->thread + LUA_THREAD_STACK_LIMIT, 8);
}

/* A bit for each of the trace's lines from @first to @last. */
static u64 lua_lines_in(const struct iotrace_config *config, u64 first, u64 last)
{
	unsigned int i;
	u64 lines = 0;

	for (i = 0; i < config->nr_lines; i++)
		if (config->lines[i] >= first && config->lines[i] <= last)
			lines |= BIT_ULL(i);
	return lines;
}

/* Those that are in the functions which @proto defines. */
static u64 lua_inner_lines(const struct iotrace_config *config, struct lua_reader *reader,
			   u64 proto)
{
	const struct lua_walk *walk = &reader->walk;
	u64 key = iotrace_lua_proto_key(reader, proto, 0), constant, range;
	u64 at = lua_constant_at(walk, proto, 0);
	u32 left = lua_peek(walk, proto + LUA_PROTO_OBJECT_COUNT, 4);
	struct lua_study study;
	struct lua_fact fact = { .kind = LUA_FACT_LINES };

	if (iotrace_lua_recall(&reader->lua->facts, key, &fact))
		return fact.lines;
	if (!iotrace_lua_study_begin(reader, &study, LUA_SITE_BUDGET))
		return 0;
	for (fact.lines = 0; left && !lua_is_spent(reader); left--, at -= sizeof(u64)) {
		constant = lua_peek(walk, at, 8);
		if (!lua_is(walk, constant, LUA_PROTO))
			continue;
		range = lua_peek(walk, constant + LUA_PROTO_FIRST_LINE, 8);
		fact.lines |= lua_lines_in(config, (u32)range, (u32)range + (range >> 32));
	}
	if (iotrace_lua_study_end(reader, &study))
		iotrace_lua_remember(&reader->lua->facts, key, &fact);
	return fact.lines;
}

static u64 lua_stack_of(const struct lua_walk *walk, u64 thread)
{
	return lua_peek(walk, thread + LUA_THREAD_STACK, 8) & LUA_ADDRESS_MASK;
}

/* A vararg function has a second frame above its first. A tail call keeps the first. */
static u64 lua_call_height(const struct lua_walk *walk, const struct lua_call *call)
{
	u64 link = lua_peek(walk, call->base - LUA_SLOT, 8);

	return call->base - lua_stack_of(walk, call->thread) -
	       ((link & LUA_LINK_KIND) == LUA_LINK_VARARG ? link - LUA_LINK_VARARG : 0);
}

static u32 lua_jump_bit(const struct lua_call *call, u32 height)
{
	return hash_64(iotrace_lua_key(0, call->thread, height), LUA_JUMP_HASH_BITS);
}

/* Whether a function that was wanted may have left this frame to another. */
static bool lua_call_may_follow(struct lua_reader *reader, const struct lua_call *call)
{
	return READ_ONCE(reader->lua->has_jumps) &&
	       test_bit(lua_jump_bit(call, lua_call_height(&reader->walk, call)),
			reader->lua->jumps);
}

/* The hits of what the tail call in the record leads to are wanted too. */
static void lua_follow_tail(struct lua_reader *reader, const struct lua_call *call)
{
	const struct lua_walk *walk = &reader->walk;
	u32 slot = lua_ins_at(walk, reader->regs.pc - LUA_INS).a;
	u64 callee = lua_object_at(walk, call->base + slot * LUA_SLOT);
	u32 bit = lua_jump_bit(call, reader->rec->height);

	if (lua_is(walk, callee, LUA_FUNCTION) &&
	    lua_peek(walk, callee + LUA_FUNC_ID, 1) == LUA_ID_LUA)
		reader->rec->flags |= IOTRACE_LUA_FOLLOWED;
	if (test_bit(bit, reader->lua->jumps) && READ_ONCE(reader->lua->has_jumps))
		return;
	set_bit(bit, reader->lua->jumps);
	WRITE_ONCE(reader->lua->has_jumps, true);
}

/* A line belongs to each function that begins there, or else to the innermost around it. */
static bool lua_call_is_wanted(const struct iotrace_config *config, struct lua_reader *reader,
			       struct lua_call *call)
{
	u64 range, first;

	if (!config->nr_lines)
		return true;
	range = lua_peek(&reader->walk, call->proto + LUA_PROTO_FIRST_LINE, 8);
	first = (u32)range;
	call->lines = lua_lines_in(config, first + 1, first + (range >> 32));
	if (call->lines)
		call->lines &= ~lua_inner_lines(config, reader, call->proto);
	call->lines |= lua_lines_in(config, first, first);
	return call->lines ||
	       lua_lines_in(config, IOTRACE_LUA_EVERY_LINE, IOTRACE_LUA_EVERY_LINE) ||
	       lua_call_may_follow(reader, call);
}

/* The thread's base is that of the frame which goes on. A coroutine that has died has none. */
static bool lua_catch_is_wanted(const struct lua_walk *walk, struct lua_call *call)
{
	/* A C function that yields leaves the VM by the same way. */
	if (lua_peek(walk, call->thread + LUA_THREAD_STATUS, 1) == LUA_STATUS_YIELDED)
		return false;
	if (lua_cframe_of(walk, call->thread))
		call->height = lua_peek(walk, call->thread + LUA_THREAD_BASE, 8) -
			       lua_stack_of(walk, call->thread);
	return true;
}

static bool lua_end_is_wanted(struct lua_reader *reader, struct lua_call *call)
{
	const struct lua_walk *walk = &reader->walk;

	if (call->event != IOTRACE_LUA_CATCH && !READ_ONCE(reader->lua->has_jumps))
		return false;
	call->thread = lua_peek(walk, reader->regs.sp + LUA_CFRAME_THREAD, 8);
	if (!lua_is(walk, call->thread, LUA_THREAD))
		return false;
	if (call->event == IOTRACE_LUA_CATCH)
		return lua_catch_is_wanted(walk, call) && !reader->memory.has_failed;
	call->height = reader->regs.base - lua_stack_of(walk, call->thread);
	call->operands = lua_c_results(&reader->regs, call->event == IOTRACE_LUA_BUILTIN_RETURN);
	return test_bit(lua_jump_bit(call, call->height), reader->lua->jumps) &&
	       !reader->memory.has_failed;
}

static bool lua_hit_is_wanted(const struct iotrace_config *config, struct lua_reader *reader,
			      struct lua_call *call)
{
	if (lua_is_end(call->event))
		return lua_end_is_wanted(reader, call);
	return lua_call_init(reader, call) && lua_call_is_wanted(config, reader, call);
}

static struct iotrace_lua_item *lua_add_value(struct lua_reader *reader, u64 value, u32 most)
{
	u64 string = lua_type_of(value) == LUA_STRING ? value & LUA_ADDRESS_MASK : 0;
	u32 length = string ? lua_peek(&reader->walk, string + LUA_STRING_LEN, 4) : 0;
	struct iotrace_lua_item *item =
		iotrace_lua_add_item(reader, string + LUA_STRING_DATA, length, most);

	item->value = value;
	return item;
}

/* Returns the first of their items. */
static struct iotrace_lua_item *lua_add_operands(struct lua_reader *reader,
						 const struct lua_operands *operands)
{
	struct iotrace_lua_item *first = reader->end;
	struct iotrace_rec_lua *rec = reader->rec;
	u64 value;

	if (operands->count > IOTRACE_LUA_VALUES)
		rec->flags |= IOTRACE_LUA_CUT;
	while (rec->nr_values < min_t(u32, operands->count, IOTRACE_LUA_VALUES) &&
	       iotrace_read_words(&reader->memory, &value,
				  operands->values + rec->nr_values * LUA_SLOT, 1)) {
		lua_add_value(reader, value, IOTRACE_LUA_TEXT_SIZE);
		rec->nr_values++;
	}
	return first;
}

static void lua_add_number(struct lua_reader *reader, enum iotrace_lua_extra extra, u64 number)
{
	struct iotrace_lua_item *item = iotrace_lua_add_item(reader, 0, 0, 0);

	item->extra = extra;
	item->value = number;
}

static void lua_add_name(struct lua_reader *reader, enum iotrace_lua_extra extra,
			 struct lua_name name)
{
	struct iotrace_lua_item *item = iotrace_lua_add_item(reader, 0, 0, 0);

	item->extra = extra;
	iotrace_lua_append(reader, item, name, IOTRACE_LUA_TEXT_SIZE);
}

static bool lua_has_room(const struct lua_reader *reader, const void *limit, unsigned int items)
{
	return reader->end + items * LUA_ITEM_SIZE <= limit && !lua_is_spent(reader);
}

static void lua_add_locals(struct lua_reader *reader, const struct lua_call *call, void *limit)
{
	struct lua_variables list = lua_variables_of(&reader->walk, call->proto, LUA_PROTO_LOCALS,
						     reader->regs.pc - LUA_INS);
	u64 value;

	while (lua_next_local(&reader->walk, &list)) {
		if (list.name.word)
			continue;
		if (!lua_has_room(reader, limit, 2) ||
		    !iotrace_read_words(&reader->memory, &value,
					call->base + (list.count - 1ULL) * LUA_SLOT, 1)) {
			reader->rec->flags |= IOTRACE_LUA_MORE_LOCALS;
			return;
		}
		lua_add_name(reader, IOTRACE_LUA_LOCAL, list.name);
		lua_add_value(reader, value, IOTRACE_LUA_TEXT_SIZE)->extra = IOTRACE_LUA_PART;
	}
	if (lua_is_spent(reader))
		reader->rec->flags |= IOTRACE_LUA_MORE_LOCALS;
}

/* Adds the entries of the array, or of the hash part. Returns whether those were all. */
static bool lua_add_entries(struct lua_reader *reader, struct iotrace_lua_item *head, bool is_array,
			    void *limit)
{
	const struct lua_walk *walk = &reader->walk;
	u64 table = head->value & LUA_ADDRESS_MASK, entry[2];
	u64 at = lua_peek(walk, table + (is_array ? LUA_TABLE_ARRAY : LUA_TABLE_NODES), 8);
	u64 count = is_array ? lua_peek(walk, table + LUA_TABLE_ARRAY_LEN, 4) :
			       lua_peek(walk, table + LUA_TABLE_NODE_MASK, 4) + 1;
	u32 i;

	for (i = 0; i < count; i++, at += is_array ? LUA_SLOT : LUA_NODE_SIZE) {
		entry[1] = ~(u64)LUA_NUMBER << LUA_ADDRESS_BITS | i;
		if (i == LUA_TABLE_REACH ||
		    !iotrace_read_padded(&reader->memory, entry, at,
					 is_array ? LUA_SLOT : sizeof(entry)))
			return false;
		if (lua_type_of(entry[0]) == LUA_NIL)
			continue;
		if (head->count == LUA_ENTRIES || !lua_has_room(reader, limit, 2))
			return false;
		lua_add_value(reader, entry[1], LUA_SHORT_STRING)->extra = IOTRACE_LUA_PART;
		lua_add_value(reader, entry[0], LUA_SHORT_STRING)->extra = IOTRACE_LUA_PART;
		head->count++;
	}
	return true;
}

/* Adds each table that is among the items from @item on, and so also those that these hold. */
static void lua_add_tables(struct lua_reader *reader, struct iotrace_lua_item *item, void *limit)
{
	struct iotrace_lua_item *head;
	unsigned int count = 0, i;
	u64 added[LUA_TABLES];
	bool whole;

	for (; (void *)item < reader->end && count < LUA_TABLES && lua_has_room(reader, limit, 1);
	     item = (void *)item->text + ALIGN(item->length, IOTRACE_REC_ALIGN)) {
		for (i = 0; i < count && added[i] != item->value; i++)
			;
		if (i < count || lua_type_of(item->value) != LUA_TABLE ||
		    !lua_is(&reader->walk, item->value & LUA_ADDRESS_MASK, LUA_TABLE))
			continue;
		added[count++] = item->value;
		head = lua_add_value(reader, item->value, 0);
		head->extra = IOTRACE_LUA_TABLE;
		whole = lua_add_entries(reader, head, true, limit);
		if (!lua_add_entries(reader, head, false, limit) || !whole || lua_is_spent(reader))
			head->flags |= IOTRACE_LUA_ITEM_CUT;
	}
}

/* A traceback has no name for what pcall() calls, and the wrong one after a tail call. */
static struct lua_name lua_called_as(struct lua_reader *reader, const struct lua_call *call,
				     const struct lua_frame *caller)
{
	const struct lua_walk *walk = &reader->walk;

	if (caller->pc &&
	    (lua_peek(walk, call->base - LUA_SLOT, 8) & LUA_LINK_PROTECTED) == LUA_LINK_PROTECTED)
		return iotrace_lua_callee(reader, caller->proto, caller->pc, true);
	if (!(reader->rec->flags & IOTRACE_LUA_FOLLOWED))
		return (struct lua_name){ 0 };
	return iotrace_lua_callee(reader, call->proto, reader->regs.pc - LUA_INS, false);
}

static void lua_add_call(struct lua_reader *reader, const struct lua_call *call, bool with_locals)
{
	u64 dispatch = lua_dispatch_table(&reader->walk, &reader->regs);
	struct iotrace_rec_lua *rec = reader->rec;
	struct lua_walk *walk = &reader->walk;
	struct iotrace_lua_item *values;
	struct lua_frame caller = { 0 };
	struct lua_name name;
	void *limit;

	/* The registers say just where it is, so the walk needs nothing of the layout. */
	walk->thread = call->thread;
	walk->stack = lua_stack_of(walk, call->thread);
	walk->stack_end =
		walk->stack + lua_peek(walk, call->thread + LUA_THREAD_SLOTS, 4) * LUA_SLOT;
	walk->cframe = reader->regs.sp;
	walk->base = call->base;
	walk->pc = reader->regs.pc;
	/* It stops at the first frame that it does not add. */
	iotrace_lua_add_frames(reader, 1);
	if (lua_is_entry(call->event) && rec->nr_frames && reader->frame.proto &&
	    reader->frame.base != call->base) {
		caller = reader->frame;
		iotrace_lua_add_frame(reader, &caller);
	}

	rec->event = call->event;
	rec->height = lua_call_height(walk, call);
	if (call->event == IOTRACE_LUA_TAIL)
		lua_follow_tail(reader, call);
	if (lua_peek(walk, dispatch + LUA_OP_FORL * sizeof(u64), 8) !=
	    lua_peek(walk, dispatch + (LUA_OP_FORL + 1) * sizeof(u64), 8))
		rec->flags |= IOTRACE_LUA_JIT_ON;

	values = lua_add_operands(reader, &call->operands);
	if (call->event == IOTRACE_LUA_TAIL && !(rec->flags & IOTRACE_LUA_FOLLOWED))
		lua_add_number(reader, IOTRACE_LUA_LINK,
			       lua_peek(walk, walk->stack + rec->height - LUA_SLOT, 8));
	name = lua_called_as(reader, call, &caller);
	if (name.length)
		lua_add_name(reader, IOTRACE_LUA_CALLED, name);
	iotrace_lua_add_request(reader);
	limit = reader->end + LUA_LOCALS_SIZE;
	if (with_locals && !lua_is_entry(call->event))
		lua_add_locals(reader, call, limit);
	if (with_locals)
		lua_add_tables(reader, values, limit);
	if (call->lines)
		lua_add_number(reader, IOTRACE_LUA_LINES, call->lines);
}

static void lua_add_end(struct lua_reader *reader, const struct lua_call *call, bool with_tables)
{
	struct iotrace_lua_item *values = lua_add_operands(reader, &call->operands);

	reader->rec->event = call->event;
	reader->rec->height = call->height;
	if (call->event != IOTRACE_LUA_CATCH)
		lua_add_number(reader, IOTRACE_LUA_LINK, reader->regs.pc);
	iotrace_lua_add_request(reader);
	if (with_tables)
		lua_add_tables(reader, values, reader->end + LUA_LOCALS_SIZE);
}

static int lua_write_call(struct iotrace_trace *trace, enum iotrace_lua_event event,
			  struct pt_regs *regs, u64 cgroup, bool with_stacks)
{
	struct lua_call call = { .event = event };
	struct iotrace_rec_lua *rec;
	struct iotrace_ring *ring;
	struct lua_reader *reader = iotrace_lua_begin(iotrace_context_lua(trace), regs, NULL);
	bool with_locals = trace->config->flags & IOTRACE_F_LUA_LOCALS;

	if (!lua_hit_is_wanted(trace->config, reader, &call)) {
		if (reader->memory.has_failed)
			iotrace_count(trace, lost[IOTRACE_LOSS_PAGED_OUT]);
		else
			iotrace_count(trace, filtered);
		return reader->memory.has_failed ? -EFAULT : 0;
	}
	ring = iotrace_ring_begin(trace->buffers);
	if (with_stacks) {
		iotrace_context_ahead(trace, ring);
		/* That has used this CPU's reader too. */
		iotrace_lua_begin(iotrace_context_lua(trace), regs, NULL);
	}
	rec = iotrace_ring_reserve(
		ring,
		LUA_RECORD(LUA_CALL_ITEMS + min_t(u32, call.operands.count, IOTRACE_LUA_VALUES)) +
			(with_locals ? LUA_LOCALS_SIZE : 0),
		IOTRACE_RANK_EVENT);
	if (rec) {
		iotrace_lua_record_init(reader, rec, call.thread);
		rec->cgroup = cgroup;
		if (lua_is_end(event))
			lua_add_end(reader, &call, with_locals);
		else
			lua_add_call(reader, &call, with_locals);
		iotrace_ring_commit(ring, IOTRACE_REC_LUA, reader->end - (void *)rec);
		iotrace_count(trace, delivered);
	} else {
		iotrace_count(trace, lost[IOTRACE_LOSS_BUFFER_FULL]);
	}
	iotrace_ring_end(ring);
	return rec ? 1 : -ENOSPC;
}

int iotrace_lua_write_call(struct iotrace_trace *trace, enum iotrace_lua_event event,
			   struct pt_regs *regs, u64 cgroup, bool with_stacks)
{
	int written;

	pagefault_disable();
	written = lua_write_call(trace, event, regs, cgroup, with_stacks);
	pagefault_enable();
	return written;
}
