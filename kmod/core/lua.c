// SPDX-License-Identifier: GPL-2.0
/* All that is read here is the traced program's to forge. It only ever goes into a record. */
#include <iotrace/lua_calibrate.h>
#include <linux/sched/task_stack.h>

#include "arch/arch.h"
#include "core/context.h"
#include "core/lua.h"
#include "core/names.h"
#include "core/peek.h"

/* What one event may cost: reads that succeed, and those that fault, which count more. */
#define LUA_BUDGET     3072
#define LUA_FAULT_COST 32
/* How much C code may lie between the VM and a system call, in bytes of stack. */
#define LUA_SEARCH_SIZE	 SZ_32K
#define LUA_SEARCH_WORDS 32
#define LUA_RESUMERS	 8

#define LUA_ITEM_SIZE	  (sizeof(struct iotrace_lua_item) + IOTRACE_LUA_TEXT_SIZE)
#define LUA_RECORD(items) (sizeof(struct iotrace_rec_lua) + (items)*LUA_ITEM_SIZE)

static_assert(LUA_RECORD(IOTRACE_LUA_FRAMES) < IOTRACE_RECORD_MAX);

struct lua_reader {
	struct lua_walk walk;
	struct lua_layout layout;
	struct lua_regs regs;
	int budget;
	bool faulted;
	struct iotrace_peek_cache pages;

	struct iotrace_rec_lua *rec;
	void *end; /* of its items */
	u64 last_chunk;
};

static int lua_read(void *context, u64 address, void *to, u32 size)
{
	struct lua_reader *reader = context;

	if (reader->budget <= 0 || address < PAGE_SIZE)
		return -EFAULT;
	reader->budget--;
	if (!iotrace_peek_often(&reader->pages, to, address, size))
		return 0;
	reader->budget -= LUA_FAULT_COST;
	reader->faulted = true;
	return -EFAULT;
}

static void lua_reader_init(struct lua_reader *reader, struct pt_regs *regs)
{
	*reader = (struct lua_reader){
		.budget = LUA_BUDGET,
		.regs = LUA_REGS(iotrace_arch_register, regs),
	};
	lua_walk_init(&reader->walk, &reader->layout, lua_read, reader);
}

static void lua_record_init(struct lua_reader *reader, struct iotrace_rec_lua *rec, u64 thread)
{
	*rec = (struct iotrace_rec_lua){
		.thread = thread,
		.resumer = lua_walk_resumer(&reader->walk, thread),
		.pid = current->tgid,
		.tid = current->pid,
	};
	iotrace_names_current(rec->comm);
	reader->rec = rec;
	reader->end = rec->items;
}

/* Adds an item with the text of @string, if that is not 0. */
static struct iotrace_lua_item *lua_add_item(struct lua_reader *reader, u64 string, bool is_chunk)
{
	u32 length = string ? lua_peek(&reader->walk, string + LUA_STRING_LEN, 4) : 0;
	u32 taken = min_t(u32, length, IOTRACE_LUA_TEXT_SIZE - 1), size;
	struct iotrace_lua_item *item = reader->end;
	u64 text = string + LUA_STRING_DATA;

	*item = (struct iotrace_lua_item){ .flags = taken < length ? IOTRACE_LUA_ITEM_CUT : 0 };
	if (taken && lua_read(reader, text, item->text, taken)) {
		item->flags = IOTRACE_LUA_ITEM_CUT;
		taken = 0;
	}
	/* The end of a file's name says more than its start. */
	if (is_chunk && taken && taken < length && item->text[0] == '@' &&
	    lua_read(reader, text + length - (taken - 1), item->text + 1, taken - 1))
		taken = 0;
	item->length = taken;
	size = ALIGN(taken, IOTRACE_REC_ALIGN);
	memset(item->text + taken, 0, size - taken);
	reader->end += sizeof(*item) + size;
	return item;
}

static void lua_add_frame(struct lua_reader *reader, const struct lua_frame *frame)
{
	bool same = frame->chunk && frame->chunk == reader->last_chunk;
	struct iotrace_lua_item *item = lua_add_item(reader, same ? 0 : frame->chunk, true);

	item->line = frame->line;
	item->first_line = lua_peek(&reader->walk, frame->proto + LUA_PROTO_FIRST_LINE, 4);
	item->other_line = frame->other_line;
	item->trace = frame->trace;
	item->flags |= (same ? IOTRACE_LUA_ITEM_SAME : 0) |
		       (frame->approximate ? IOTRACE_LUA_ITEM_APPROXIMATE : 0);
	reader->last_chunk = frame->chunk;
	reader->rec->nr_frames++;
}

/* Adds the walk's Lua frames, up to @most in all. Returns whether it came to their end. */
static bool lua_add_frames(struct lua_reader *reader, unsigned int most)
{
	struct lua_frame frame;
	int ret;

	/* Each step reads, so the budget bounds a run of C frames. */
	while ((ret = lua_walk_next(&reader->walk, &frame)) > 0) {
		if (!frame.proto)
			continue;
		if (reader->rec->nr_frames == most)
			return false;
		lua_add_frame(reader, &frame);
	}
	return !ret && reader->budget > 0;
}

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
		if (lua_read(reader, at, words, sizeof(words))) {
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

	layout->global = lua_peek(walk, thread + LUA_THREAD_GLOBAL, 8);
	if (!lua_is(walk, thread, LUA_THREAD) || !lua_calibrate(walk, layout))
		return false;
	if (lua_peek(walk, layout->global + layout->running + LUA_CUR_JIT_BASE, 8))
		lua_calibrate_traces(walk, layout);
	return true;
}

bool iotrace_lua_write_stack(struct iotrace_ring *ring, u64 id)
{
	struct pt_regs *regs = task_pt_regs(current);
	struct iotrace_rec_lua *rec;
	struct lua_reader reader;
	bool whole = true;
	unsigned int i;
	u64 thread;

	if (!iotrace_arch_has_user_stack(regs))
		return true;
	lua_reader_init(&reader, regs);
	thread = lua_find_thread(&reader);
	if (!thread)
		return reader.budget > 0;
	if (!lua_reader_calibrate(&reader, thread))
		return true;
	rec = iotrace_ring_reserve(ring, LUA_RECORD(IOTRACE_LUA_FRAMES), IOTRACE_RANK_BULK);
	if (!rec)
		return false;

	lua_record_init(&reader, rec, thread);
	rec->ticket = id;
	for (i = 0; i < LUA_RESUMERS && thread && whole; i++) {
		lua_walk_start(&reader.walk, thread, i ? NULL : &reader.regs);
		if (!i)
			rec->height = reader.walk.base - reader.walk.stack;
		whole = lua_add_frames(&reader, IOTRACE_LUA_FRAMES);
		thread = lua_walk_resumer(&reader.walk, thread);
	}
	rec->flags = whole && !thread ? 0 : IOTRACE_LUA_CUT;
	iotrace_ring_commit(ring, IOTRACE_REC_LUA, reader.end - (void *)rec);
	return true;
}

/* What a handler of the interpreter finds in its registers. */
struct lua_call {
	enum iotrace_lua_event event;
	u64 thread, base, proto;
	struct lua_operands operands;
};

static bool lua_is_entry(enum iotrace_lua_event event)
{
	return event == IOTRACE_LUA_ENTRY || event == IOTRACE_LUA_VARARG_ENTRY;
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

static bool lua_call_is_wanted(const struct iotrace_config *config, struct lua_reader *reader,
			       const struct lua_call *call)
{
	u32 line = lua_peek(&reader->walk, call->proto + LUA_PROTO_FIRST_LINE, 4);
	unsigned int i;

	for (i = 0; i < config->nr_lines; i++)
		if (config->lines[i] == line)
			return true;
	return !config->nr_lines;
}

static void lua_add_call(struct lua_reader *reader, const struct lua_call *call)
{
	u64 dispatch = lua_dispatch_table(&reader->walk, &reader->regs);
	u64 link = lua_peek(&reader->walk, call->base - LUA_SLOT, 8), value;
	struct iotrace_rec_lua *rec = reader->rec;
	struct lua_walk *walk = &reader->walk;

	/* The registers say just where it is, so the walk needs nothing of the layout. */
	walk->thread = call->thread;
	walk->stack = lua_peek(walk, call->thread + LUA_THREAD_STACK, 8) & LUA_ADDRESS_MASK;
	walk->stack_end =
		walk->stack + lua_peek(walk, call->thread + LUA_THREAD_SLOTS, 4) * LUA_SLOT;
	walk->cframe = reader->regs.sp;
	walk->base = call->base;
	walk->pc = reader->regs.pc;
	lua_add_frames(reader, lua_is_entry(call->event) ? 2 : 1);

	rec->event = call->event;
	rec->height = call->base - walk->stack;
	if ((link & LUA_LINK_KIND) == LUA_LINK_VARARG)
		rec->height -= link - LUA_LINK_VARARG;
	if (call->operands.count > IOTRACE_LUA_VALUES)
		rec->flags |= IOTRACE_LUA_CUT;
	if (lua_peek(walk, dispatch + LUA_OP_FORL * sizeof(u64), 8) !=
	    lua_peek(walk, dispatch + (LUA_OP_FORL + 1) * sizeof(u64), 8))
		rec->flags |= IOTRACE_LUA_JIT_ON;

	while (rec->nr_values < min_t(u32, call->operands.count, IOTRACE_LUA_VALUES) &&
	       !lua_read(reader, call->operands.values + rec->nr_values * LUA_SLOT, &value,
			 sizeof(value))) {
		lua_add_item(reader,
			     lua_type_of(value) == LUA_STRING ? value & LUA_ADDRESS_MASK : 0, false)
			->value = value;
		rec->nr_values++;
	}
}

int iotrace_lua_write_call(struct iotrace_trace *trace, enum iotrace_lua_event event,
			   struct pt_regs *regs, u64 cgroup, bool with_stacks)
{
	struct lua_call call = { .event = event };
	struct iotrace_rec_lua *rec;
	struct iotrace_ring *ring;
	struct lua_reader reader;

	lua_reader_init(&reader, regs);
	if (!lua_call_init(&reader, &call) || !lua_call_is_wanted(trace->config, &reader, &call)) {
		if (reader.faulted)
			iotrace_count(trace, lost[IOTRACE_LOSS_PAGED_OUT]);
		else
			iotrace_count(trace, filtered);
		return reader.faulted ? -EFAULT : 0;
	}
	ring = iotrace_ring_begin(trace->buffers);
	if (with_stacks)
		iotrace_context_ahead(trace, ring);
	rec = iotrace_ring_reserve(
		ring, LUA_RECORD(2 + min_t(u32, call.operands.count, IOTRACE_LUA_VALUES)),
		IOTRACE_RANK_EVENT);
	if (rec) {
		lua_record_init(&reader, rec, call.thread);
		rec->cgroup = cgroup;
		lua_add_call(&reader, &call);
		iotrace_ring_commit(ring, IOTRACE_REC_LUA, reader.end - (void *)rec);
		iotrace_count(trace, delivered);
	} else {
		iotrace_count(trace, lost[IOTRACE_LOSS_BUFFER_FULL]);
	}
	iotrace_ring_end(ring);
	return rec ? 1 : -ENOSPC;
}
