/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Walks the frames of a LuaJIT thread, innermost first, in the tool or the kernel:
 *
 *	lua_walk_init(&walk, &layout, read, context);
 *	lua_walk_start(&walk, lua_walk_running(&walk), &regs);
 *	if (walk.called_from) {
 *		lua_site_find(&search, &walk, &site);
 *		lua_walk_from_site(&walk, &site);
 *	}
 *	while (room_left && lua_walk_next(&walk, &frame) > 0)
 *		...
 *
 * The memory is untrusted. Every read goes through the callback, every call does a
 * bounded amount of work, and each frame lies below the last, so a walk ends.
 */
#ifndef IOTRACE_LUA_WALK_H
#define IOTRACE_LUA_WALK_H

#ifdef __aarch64__
#include "lua_aarch64.h"
#else
#include "lua_x86_64.h"
#endif

struct lua_frame {
	__u64 base;	  /* its first slot */
	__u64 function;	  /* 0 if compiled code keeps it in a register */
	__u64 proto;	  /* 0 for a builtin or a C function */
	__u64 chunk;	  /* the chunk's name, a string: its text is at LUA_STRING_DATA */
	__u64 pc;	  /* the bytecode that it is executing, or 0 */
	__u32 line;	  /* of pc, else of the definition; 0 if the code is stripped */
	__u32 other_line; /* in a trace, the other end of the range of lines, or 0 */
	__u16 trace;	  /* the trace that runs it, if that is known */
	__u8 id;	  /* LUA_ID_LUA, LUA_ID_C or a builtin's number */
	__u8 compiled;	  /* its slots are out of date */
	__u8 approximate;
};

#define LUA_WALK_CODE_MAX  4096 /* how far back from a trace's pc to look for its function */
#define LUA_WALK_NESTING   200	/* LuaJIT's own limit on nested C calls */
#define LUA_WALK_STACK_MAX (8 << 20)

/* The low bits of a frame's link. With the lower two clear, the link is the caller's pc. */
enum {
	LUA_LINK_C = 1,
	LUA_LINK_CONTINUATION = 2,
	LUA_LINK_VARARG = 3,
	LUA_LINK_PROTECTED = 6, /* or 7 */
	LUA_LINK_KIND = 7,
	LUA_CONTINUE_CALLBACK = 1,
};

static inline int lua_proto_has(const struct lua_walk *walk, __u64 proto, __u64 pc)
{
	return !(pc % LUA_INS) && pc - (proto + LUA_PROTO_CODE) <
					  lua_peek(walk, proto + LUA_PROTO_CODE_LEN, 4) * LUA_INS;
}

/* The prototype that holds @pc among its first @limit bytecodes, or 0. */
static inline __u64 lua_proto_of(const struct lua_walk *walk, __u64 pc, __u32 limit)
{
	__u64 at = pc;
	__u8 op;

	for (; limit && !walk->read(walk->context, at, &op, 1); limit--, at -= LUA_INS) {
		if (op < walk->layout->op_header)
			continue;
		at -= LUA_PROTO_CODE;
		return lua_is(walk, at, LUA_PROTO) && lua_proto_has(walk, at, pc) ? at : 0;
	}
	return 0;
}

/* The line of @pc, which is in @proto or is 0. Returns 0 for stripped code. */
static inline __u32 lua_line_of(const struct lua_walk *walk, __u64 proto, __u64 pc)
{
	__u64 lines = lua_peek(walk, proto + LUA_PROTO_LINES, 8);
	__u32 first = lua_peek(walk, proto + LUA_PROTO_FIRST_LINE, 4);
	__u32 count = lua_peek(walk, proto + LUA_PROTO_LINE_COUNT, 4);
	__u32 width = count >> 16 ? 4 : count >> 8 ? 2 : 1;
	__u64 second = proto + LUA_PROTO_CODE + LUA_INS;

	if (!lines)
		return 0;
	if (pc < second)
		return first;
	return first + lua_peek(walk, lines + (pc - second) / LUA_INS * width, width);
}

static inline __u64 lua_cframe_of(const struct lua_walk *walk, __u64 thread)
{
	return lua_peek(walk, thread + LUA_THREAD_CFRAME, 8) & ~(__u64)LUA_CFRAME_FLAGS;
}

static inline void lua_walk_init(struct lua_walk *walk, const struct lua_layout *layout,
				 lua_read_fn read, void *context)
{
	*walk = (struct lua_walk){ .layout = layout, .read = read, .context = context };
}

/* The Lua thread that is executing, or 0 if the program is outside the VM. */
static inline __u64 lua_walk_running(const struct lua_walk *walk)
{
	__u64 thread = lua_peek(walk, walk->layout->global + walk->layout->running, 8);

	if (lua_cframe_of(walk, thread))
		return thread;
	/* After a coroutine yields to C code, the VM goes on naming it. */
	thread = lua_peek(walk, walk->layout->global + LUA_G_MAIN, 8);
	return lua_cframe_of(walk, thread) ? thread : 0;
}

/* Whether the task that has @regs is the one that executes @thread. */
static inline int lua_walk_is_on(const struct lua_walk *walk, __u64 thread,
				 const struct lua_regs *regs)
{
	return regs->sp && lua_cframe_of(walk, thread) - regs->sp < LUA_WALK_STACK_MAX;
}

/* The thread that waits in coroutine.resume for @thread, or 0. */
static inline __u64 lua_walk_resumer(const struct lua_walk *walk, __u64 thread)
{
	__u64 cframe = lua_cframe_of(walk, thread), previous;
	int i;

	for (i = 0; cframe && i < LUA_WALK_NESTING; i++) {
		previous = lua_peek(walk, cframe + LUA_CFRAME_PREVIOUS, 8);
		if (!previous)
			break;
		cframe = previous & ~(__u64)LUA_CFRAME_FLAGS;
	}
	/* The interpreter resumes by calling itself, so the two C frames touch. */
	cframe += LUA_CFRAME_SIZE;
	previous = lua_peek(walk, cframe + LUA_CFRAME_THREAD, 8);
	if (!lua_is(walk, previous, LUA_THREAD) || lua_cframe_of(walk, previous) != cframe)
		return 0;
	return cframe > lua_cframe_of(walk, thread) ? previous : 0;
}

static inline int lua_walk_in_stack(const struct lua_walk *walk, __u64 base)
{
	return !(base % LUA_SLOT) && base >= walk->stack + 2 * LUA_SLOT && base <= walk->stack_end;
}

/* Where the caller's frame is, given the pc after its call. */
static inline __u64 lua_walk_caller(const struct lua_walk *walk, __u64 base, __u64 pc)
{
	return base - (2 + lua_peek(walk, pc - LUA_INS + 1, 1)) * LUA_SLOT;
}

/* Starts at @base and @pc, if the function of that frame can be at that pc. */
static inline int lua_walk_try(struct lua_walk *walk, __u64 base, __u64 pc)
{
	__u64 function, code;

	if (!pc || !lua_walk_in_stack(walk, base))
		return 0;
	function = lua_peek(walk, base - 2 * LUA_SLOT, 8);
	if (lua_type_of(function) != LUA_FUNCTION)
		return 0;
	function &= LUA_ADDRESS_MASK;
	code = lua_peek(walk, function + LUA_FUNC_CODE, 8);
	if (lua_peek(walk, function + LUA_FUNC_ID, 1) == LUA_ID_LUA) {
		if (!lua_proto_has(walk, code - LUA_PROTO_CODE, pc - LUA_INS))
			return 0;
	} else if (pc != code + LUA_INS && pc != lua_peek(walk, base - LUA_SLOT, 8)) {
		return 0;
	}
	walk->base = base;
	walk->pc = pc;
	return 1;
}

/*
 * The interpreter has called C code of its own. Some of those calls store the frame and pc
 * first. The others leave them in registers, which the callee keeps or has pushed.
 */
static inline int lua_walk_from_helper(struct lua_walk *walk, const struct lua_regs *regs)
{
	__u64 kept[LUA_HELPER_PUSHES + 2], stored_base = walk->base, stored_pc = walk->pc;
	__u32 count = 0, i, j;

	if (LUA_HELPER_KEEPS_BASE && lua_walk_try(walk, regs->base, regs->pc))
		return 1;
	for (; count < LUA_HELPER_PUSHES && lua_helper_push(walk->cframe, count) >= regs->sp;
	     count++)
		kept[count] = lua_peek(walk, lua_helper_push(walk->cframe, count), 8);
	kept[count++] = regs->pc;
	kept[count++] = regs->kept_base;

	for (i = 0; i < count; i++)
		if (kept[i] == stored_pc && lua_walk_try(walk, stored_base, stored_pc))
			return 1;
	for (i = 0; i < count; i++)
		for (j = 0; j < count; j++)
			if (lua_walk_try(walk, kept[i], kept[j]))
				return 1;
	/* A helper in assembly language pushes nothing, and leaves the frame's register alone. */
	return count == 2 && lua_walk_try(walk, regs->base, regs->pc);
}

static inline int lua_walk_from_regs(struct lua_walk *walk, const struct lua_regs *regs)
{
	__u32 done;

	if (regs->sp != walk->cframe)
		return lua_walk_from_helper(walk, regs);
	for (done = 0; done <= LUA_FETCH_LAG; done++)
		if (lua_peek(walk, regs->ip - done, LUA_FETCH_SIZE) == LUA_FETCH_CODE &&
		    lua_walk_try(walk, regs->base, regs->pc + LUA_INS))
			return 1;
	/* In a call or a return, the frame is the callee's while the pc is the caller's. */
	return lua_walk_try(walk, regs->base, regs->pc) ||
	       lua_walk_try(walk, lua_walk_caller(walk, regs->base, regs->pc), regs->pc) ||
	       lua_walk_from_helper(walk, regs);
}

/* Makes snapshot @index current. Returns its pc, above the slot of its innermost function. */
static inline __u64 lua_walk_snapshot(struct lua_walk *walk, __u64 trace, __u64 index)
{
	__u64 snap = lua_peek(walk, trace + LUA_TRACE_SNAPS, 8) + index * LUA_SNAP_SIZE;

	walk->entry_count = lua_peek(walk, snap + LUA_SNAP_ENTRY_COUNT, 1);
	walk->entries = lua_peek(walk, trace + LUA_TRACE_ENTRIES, 8) +
			4 * lua_peek(walk, snap + LUA_SNAP_FIRST_ENTRY, 4);
	return lua_peek(walk, walk->entries + 4ULL * walk->entry_count, 8);
}

static inline __u64 lua_snapshot_field(const struct lua_walk *walk, __u64 trace, __u64 index,
				       __u32 field)
{
	return lua_peek(walk,
			lua_peek(walk, trace + LUA_TRACE_SNAPS, 8) + index * LUA_SNAP_SIZE + field,
			2);
}

/* The last snapshot at or before this offset in the machine code. */
static inline __u32 lua_snapshot_before(const struct lua_walk *walk, __u64 trace, __u64 at)
{
	__u32 before = 0, after = lua_peek(walk, trace + LUA_TRACE_SNAP_COUNT, 2), middle;

	while (after - before > 1) {
		middle = (before + after) / 2;
		if (lua_snapshot_field(walk, trace, middle, LUA_SNAP_MCODE) * LUA_MCODE_UNIT <= at)
			before = middle;
		else
			after = middle;
	}
	return before;
}

/* Goes to a place that lua_walk_snapshot() has just given. */
static inline void lua_walk_to_place(struct lua_walk *walk, __u64 place)
{
	walk->base = walk->jit_base + (place & 0xff) * LUA_SLOT;
	walk->pc = (place >> 8) + LUA_INS;
}

/* Compiled code knows its place only at snapshots, so take those on either side of @address. */
static inline void lua_walk_between_snapshots(struct lua_walk *walk, __u64 address)
{
	__u64 trace = lua_trace_of(walk, walk->trace), place;
	__u32 count = lua_peek(walk, trace + LUA_TRACE_SNAP_COUNT, 2);
	__u32 before = lua_snapshot_before(walk, trace,
					   address - lua_peek(walk, trace + LUA_TRACE_MCODE, 8));

	if (!count)
		return;
	walk->ir = lua_peek(walk, trace + LUA_TRACE_IR, 8);
	walk->other_pc = lua_walk_snapshot(walk, trace, before) >> 8;
	place = lua_walk_snapshot(walk, trace, before + (before + 1 < count));
	lua_walk_to_place(walk, place);
	if (!walk->called_from)
		return;
	/* One is taken just after a call to C. Any other may be where a loop or a branch leaves to. */
	if (walk->layout->op_call - lua_peek(walk, (place >> 8) - LUA_INS, 1) <= 1) {
		walk->pc -= LUA_INS;
	} else {
		walk->other_pc = place >> 8;
		lua_walk_to_place(walk, lua_walk_snapshot(walk, trace, before));
	}
}

static inline void lua_walk_from_trace(struct lua_walk *walk, __u64 trace,
				       const struct lua_regs *regs)
{
	__u64 mcode = lua_peek(walk, trace + LUA_TRACE_MCODE, 8), back;
	__u64 size = lua_peek(walk, trace + LUA_TRACE_MCODE_SIZE, 4);

	if (regs && regs->ip - mcode < size) {
		lua_walk_between_snapshots(walk, regs->ip);
		return;
	}
	back = lua_trace_return(walk, regs, lua_peek(walk, trace + LUA_TRACE_STACK_USE, 2));
	if (back - 1 - mcode < size)
		walk->called_from = back;
}

/*
 * If walk->called_from is set once it has started, call this next, with what lua_site_find() gave.
 * @site must last as long as the walk.
 */
static inline void lua_walk_from_site(struct lua_walk *walk, const struct lua_site *site)
{
	if (!site->count) {
		lua_walk_between_snapshots(walk, walk->called_from - 1);
		return;
	}
	walk->inlined = site->frames;
	walk->inlined_count = site->count;
	walk->inlined_exactly = site->is_exact;
	walk->base = walk->jit_base + site->frames[site->count - 1].slot * (__u64)LUA_SLOT;
}

/* @regs are those of the task that executes the VM, or NULL if they are not known. */
static inline void lua_walk_start(struct lua_walk *walk, __u64 thread, const struct lua_regs *regs)
{
	__u64 running = walk->layout->global + walk->layout->running, trace;
	__s32 state = (__s32)lua_peek(walk, walk->layout->global + LUA_G_VMSTATE, 4);
	__u32 number;

	lua_walk_init(walk, walk->layout, walk->read, walk->context);
	walk->failed = !lua_is(walk, thread, LUA_THREAD);
	walk->thread = thread;
	walk->stack = lua_peek(walk, thread + LUA_THREAD_STACK, 8) & LUA_ADDRESS_MASK;
	walk->stack_end = walk->stack + lua_peek(walk, thread + LUA_THREAD_SLOTS, 4) * LUA_SLOT;
	walk->base = lua_peek(walk, thread + LUA_THREAD_BASE, 8);
	walk->cframe = lua_cframe_of(walk, thread);
	if (!walk->cframe)
		return;
	walk->pc = lua_peek(walk, walk->cframe + LUA_CFRAME_PC, 8);
	if (thread != lua_peek(walk, running, 8) || ~state == LUA_VM_C)
		return;
	if (regs && !lua_walk_is_on(walk, thread, regs))
		regs = (void *)0;

	walk->jit_base = lua_peek(walk, running + LUA_CUR_JIT_BASE, 8);
	if (walk->jit_base) {
		walk->base = walk->jit_base;
		walk->pc = 0;
		number = lua_trace_number(walk, regs, state);
		trace = lua_trace_of(walk, number);
		walk->trace = trace ? number : 0;
		if (trace)
			lua_walk_from_trace(walk, trace, regs);
	} else if (~state == LUA_VM_INTERPRETER || ~state == LUA_VM_RECORDER) {
		/* The state stays that of the recorder while the interpreter runs for it. */
		walk->unsure = !regs || !lua_walk_from_regs(walk, regs);
	} else {
		/* The exit handler rebuilds the stack; the others are called with it stored. */
		walk->unsure = state >= 0 || ~state == LUA_VM_EXIT;
	}
}

/* The IR reference that the current snapshot has for the slot at @address, or 0. */
static inline __u32 lua_walk_entry(const struct lua_walk *walk, __u64 address)
{
	__u64 slot = (address + 2 * LUA_SLOT - walk->jit_base) / LUA_SLOT, entry;
	__u32 i;

	for (i = 0; i < walk->entry_count; i++) {
		entry = lua_peek(walk, walk->entries + 4ULL * i, 4);
		if (entry >> 24 == slot)
			return entry & 0xffff;
	}
	return 0;
}

/* Of 64 bits, such as an object's address. */
static inline __u64 lua_walk_constant(const struct lua_walk *walk, __u32 ref)
{
	return lua_peek(walk, walk->ir + (ref + 1ULL) * LUA_IR_SIZE, 8);
}

/* A frame's function or link. Those of inlined calls exist only as a snapshot's constants. */
static inline __u64 lua_walk_slot(const struct lua_walk *walk, __u64 address)
{
	int is_inlined = walk->jit_base && address >= walk->jit_base;
	__u32 ref = 0;

	/* A tail call replaces the function that the trace began in. */
	if (is_inlined || address + 2 * LUA_SLOT == walk->jit_base)
		ref = lua_walk_entry(walk, address);
	if (ref && ref < LUA_IR_BIAS)
		return lua_walk_constant(walk, ref);
	return is_inlined ? 0 : lua_peek(walk, address, 8);
}

/* Returns 0 if the frame has no function. */
static inline int lua_walk_describe(struct lua_walk *walk, __u64 function, struct lua_frame *frame)
{
	__u64 pc = walk->pc ? walk->pc - LUA_INS : 0, proto = 0, inlined;

	*frame = (struct lua_frame){ .base = walk->base };
	frame->compiled = walk->jit_base && walk->base >= walk->jit_base;
	frame->trace = frame->compiled ? walk->trace : 0;
	frame->approximate = frame->compiled || walk->unsure;
	if (lua_is(walk, function, LUA_FUNCTION)) {
		frame->function = function;
		frame->id = lua_peek(walk, function + LUA_FUNC_ID, 1);
		if (frame->id != LUA_ID_LUA)
			return 1;
		proto = lua_peek(walk, function + LUA_FUNC_CODE, 8) - LUA_PROTO_CODE;
	}
	if (frame->compiled && pc && !lua_proto_has(walk, proto, pc)) {
		inlined = lua_proto_of(walk, pc, LUA_WALK_CODE_MAX);
		if (inlined) {
			proto = inlined;
			frame->function = 0;
		}
	}
	if (!lua_is(walk, proto, LUA_PROTO))
		return 0;

	frame->proto = proto;
	frame->chunk = lua_peek(walk, proto + LUA_PROTO_CHUNK, 8);
	frame->pc = lua_proto_has(walk, proto, pc) ? pc : 0;
	frame->approximate |= !frame->pc;
	frame->line = lua_line_of(walk, proto, frame->pc);
	if (lua_proto_has(walk, proto, walk->other_pc))
		frame->other_line = lua_line_of(walk, proto, walk->other_pc);
	return 1;
}

/* Leaves the C frame that called the function at walk->base, and finds the pc below it. */
static inline void lua_walk_leave_c(struct lua_walk *walk, __u64 caller)
{
	__u64 frame = walk->base - LUA_SLOT;
	int i, left = 0;
	__s32 results;

	for (i = 0; walk->cframe && i < LUA_WALK_NESTING; i++) {
		/* A protected call of C code has no Lua frame, and notes the stack's height. */
		results = (__s32)lua_peek(walk, walk->cframe + LUA_CFRAME_RESULTS, 4);
		if (results >= 0 || frame >= walk->stack - results) {
			if (left++)
				break;
			frame = caller - LUA_SLOT;
		}
		walk->cframe = lua_peek(walk, walk->cframe + LUA_CFRAME_PREVIOUS, 8) &
			       ~(__u64)LUA_CFRAME_FLAGS;
	}
	walk->pc = lua_peek(walk, walk->cframe + LUA_CFRAME_PC, 8);
}

static inline void lua_walk_step(struct lua_walk *walk)
{
	__u64 link = lua_walk_slot(walk, walk->base - LUA_SLOT), from = walk->base, caller;

	/* A vararg function has a second frame, below its arguments, with the real link. */
	if ((link & LUA_LINK_KIND) == LUA_LINK_VARARG) {
		walk->base -= link - LUA_LINK_VARARG;
		link = lua_walk_slot(walk, walk->base - LUA_SLOT);
	}
	caller = walk->base - (link & ~(__u64)LUA_LINK_KIND);
	walk->pc = 0;
	walk->other_pc = 0;
	if (!link) {
		caller = from;
	} else if (!(link & 3)) {
		caller = lua_walk_caller(walk, walk->base, link);
		walk->pc = link;
	} else if ((link & 3) == LUA_LINK_C) {
		lua_walk_leave_c(walk, caller);
	} else if ((link & LUA_LINK_KIND) == LUA_LINK_CONTINUATION) {
		if (lua_walk_slot(walk, walk->base - 4 * LUA_SLOT) == LUA_CONTINUE_CALLBACK)
			lua_walk_leave_c(walk, caller);
		else
			walk->pc = lua_walk_slot(walk, walk->base - 3 * LUA_SLOT);
	}
	walk->base = caller;
	/* If the inlined calls cannot be followed, the frames below the trace still can. */
	if (walk->jit_base && from > walk->jit_base &&
	    (caller >= from || caller < walk->jit_base)) {
		walk->base = walk->jit_base;
		walk->pc = 0;
	}
	walk->failed = walk->base >= from;
}

static inline void lua_walk_next_inlined(struct lua_walk *walk, struct lua_frame *frame)
{
	const struct lua_inlined *inlined = &walk->inlined[--walk->inlined_count];

	*frame = (struct lua_frame){
		.base = walk->jit_base + inlined->slot * (__u64)LUA_SLOT,
		.function = inlined->function,
		.proto = inlined->proto,
		.pc = inlined->pc,
		.trace = walk->trace,
		.compiled = 1,
		.approximate = !walk->inlined_exactly,
	};
	if (frame->proto) {
		frame->chunk = lua_peek(walk, frame->proto + LUA_PROTO_CHUNK, 8);
		frame->line = lua_line_of(walk, frame->proto, frame->pc);
	} else {
		frame->id = lua_peek(walk, frame->function + LUA_FUNC_ID, 1);
	}
	if (walk->inlined_count)
		return;
	walk->base = walk->jit_base;
	lua_walk_step(walk);
}

/* Returns 1 with the next frame, 0 after the last, or -1 where the stack makes no sense. */
static inline int lua_walk_next(struct lua_walk *walk, struct lua_frame *frame)
{
	__u64 function;
	int i, found;

	if (walk->inlined_count) {
		lua_walk_next_inlined(walk, frame);
		return 1;
	}
	for (i = 0; i < LUA_WALK_NESTING; i++) {
		if (walk->failed || !lua_walk_in_stack(walk, walk->base))
			break;
		if (walk->base == walk->stack + 2 * LUA_SLOT)
			return 0;
		function = lua_walk_slot(walk, walk->base - 2 * LUA_SLOT) & LUA_ADDRESS_MASK;
		found = lua_walk_describe(walk, function, frame);
		/* The VM puts the thread in place of a function, in frames that it makes itself. */
		if (!found && function != walk->thread && !frame->compiled)
			break;
		lua_walk_step(walk);
		if (found)
			return 1;
	}
	walk->failed = 1;
	return -1;
}

#endif
