/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the call in the bytecode for which a trace has called C code, in the tool or the kernel.
 *
 * A trace keeps a pc only at its snapshots, and that is where to go on if a guard fails: after
 * the loop, say, or in the other branch. So this counts the calls of the same kind in the machine
 * code between the two snapshots. It then tries each path through the bytecode from one to the
 * other, into inlined functions too, for those that make as many. If all such paths have the same
 * call in our place, the site is exact.
 *
 * The memory is untrusted, and the work is bounded.
 */
#ifndef IOTRACE_LUA_SITE_H
#define IOTRACE_LUA_SITE_H

#include "lua_code.h"
#include "lua_walk.h"

#define LUA_SITE_MCODE_MAX 8192 /* bytes of machine code in one search for calls */
#define LUA_SITE_STEPS	   2048 /* bytecodes, on all paths */
#define LUA_SITE_CHOICES   32	/* on one path */
#define LUA_SITE_DOUBTS	   2	/* the comparisons, and unknown callers of C, on one path */
#define LUA_SITE_REACH	   256	/* how far a branch, a write to a slot, or a constant is sought */
#define LUA_SITE_KEYS	   4	/* as in a.b.c.d.e */
#define LUA_SITE_CHAIN	   8	/* of colliding keys, or of __index tables */

/* fwrite(), fputc() and fflush() lie this near each other, and the VM's own code that near. */
#define LUA_NEAR_STDIO (64 << 10)
#define LUA_NEAR_VM    (512 << 10)

#define LUA_WORD_PCALL 0x6c6c616370ULL
#define LUA_WORD_WRITE 0x6574697277ULL
#define LUA_WORD_FLUSH 0x6873756c66ULL

/* Room to work in. Nothing in it need be set, or lasts. */
struct lua_search {
	struct lua_walk walk; /* at the snapshot before */
	__u64 trace, mcode;
	__u64 target;	  /* of our call, as lua_machine_call() gives it */
	__u32 from, to;	  /* the machine code between the snapshots */
	__u32 nth, calls; /* ours, among those like it there */
	__u64 end_pc;	  /* of the snapshot after */
	__u32 steps;

	struct lua_site start; /* at the snapshot before */
	struct lua_site path;
	struct lua_site hit;	       /* the path at our call */
	__u64 written[LUA_SITE_DEPTH]; /* a bit for each slot that the path has set, modulo 64 */
	__u32 kept;		       /* how many of its frames the snapshot describes */
	__u32 made;		       /* calls like ours */
	__u32 doubts;		       /* that it may still have */
	__u32 is_guess;

	/* A bit for each choice on the path. The next path differs in the last that it can. */
	__u32 choices, chosen;
};

enum lua_outcome {
	LUA_PATH_GOES_ON,
	LUA_PATH_FITS,
	LUA_PATH_FAILS,
};

static inline int lua_is_near(__u64 address, __u64 other, __u64 reach)
{
	return address - other + reach <= 2 * reach;
}

static inline int lua_is_indirect(__u64 target)
{
	return target <= (LUA_CALLS_LIBRARY | LUA_CALLS_FFI);
}

/* Counts the calls like @target that end after @from and by @to, or finds the end of the @nth. */
static inline __u32 lua_scan_calls(const struct lua_search *search, __u64 target, __u32 from,
				   __u32 to, __u32 nth)
{
	struct lua_bytes bytes = { .at = search->mcode + from };
	__u64 reach = lua_is_indirect(target) ? 0 : LUA_NEAR_STDIO, code = 0;
	__u32 count = 0;

	if (to - from > LUA_SITE_MCODE_MAX)
		return 0;
	while (from++ < to) {
		code = code >> 8 | (__u64)lua_take(&search->walk, &bytes) << 56;
		if (lua_is_near(lua_machine_call(code, bytes.at), target, reach) && ++count == nth)
			return from;
	}
	return nth ? 0 : count;
}

static inline __u32 lua_count_calls(const struct lua_search *search, __u32 from, __u32 to)
{
	return lua_scan_calls(search, search->target, from, to, 0);
}

/* A loop is compiled twice, and its first turn has more snapshots. Moves @at to that, if it can. */
static inline __u32 lua_first_turn(const struct lua_search *search, __u32 at, __u32 size)
{
	__u32 loop = lua_peek(&search->walk, search->trace + LUA_TRACE_MCODE_LOOP, 4), nth;

	if (!loop || at <= loop)
		return at;
	nth = lua_count_calls(search, loop, at);
	if (!nth || lua_count_calls(search, 0, loop) != nth + lua_count_calls(search, at, size))
		return at;
	return lua_scan_calls(search, search->target, 0, loop, nth) ?: at;
}

/* The functions below give an object's address, or 0 for another value or one that is not known. */
static inline __u64 lua_object_at(const struct lua_walk *walk, __u64 slot)
{
	__u64 value = lua_peek(walk, slot, 8);
	enum lua_type type = lua_type_of(value);

	return type >= LUA_STRING && type < LUA_NUMBER ? value & LUA_ADDRESS_MASK : 0;
}

static inline __u64 lua_raw_field(const struct lua_walk *walk, __u64 table, __u64 key)
{
	__u64 node;
	int i;

	if (!table || !lua_is(walk, table, LUA_TABLE))
		return 0;
	node = lua_peek(walk, table + LUA_TABLE_NODES, 8) +
	       LUA_NODE_SIZE * (lua_peek(walk, key + LUA_STRING_ID, 4) &
				lua_peek(walk, table + LUA_TABLE_NODE_MASK, 4));
	for (i = 0; node && i < LUA_SITE_CHAIN; i++) {
		if (lua_object_at(walk, node + LUA_NODE_KEY) == key)
			return lua_object_at(walk, node);
		node = lua_peek(walk, node + LUA_NODE_NEXT, 8);
	}
	return 0;
}

/* The string "__index", or for @event 1 "__newindex". */
static inline __u64 lua_event_name(const struct lua_walk *walk, __u32 event)
{
	return lua_peek(walk,
			walk->layout->global + walk->layout->running + LUA_CUR_ROOTS + 8ULL * event,
			8);
}

static inline __u64 lua_field(const struct lua_walk *walk, __u64 object, __u64 key)
{
	__u64 index = lua_event_name(walk, 0);
	__u64 found = 0, library = object + LUA_USERDATA_DATA;
	int i;

	if (lua_is(walk, object, LUA_USERDATA) &&
	    lua_peek(walk, object + LUA_USERDATA_KIND, 1) == USERDATA_LIBRARY)
		return lua_raw_field(walk, lua_peek(walk, library + LUA_LIBRARY_CACHE, 8), key);
	/* A userdata has its metatable where a table does. */
	for (i = 0; object && i < LUA_SITE_CHAIN; i++) {
		found = lua_raw_field(walk, object, key);
		if (found ||
		    !(lua_is(walk, object, LUA_TABLE) || lua_is(walk, object, LUA_USERDATA)))
			break;
		object = lua_raw_field(walk, lua_peek(walk, object + LUA_TABLE_META, 8), index);
	}
	return found;
}

/* The IR numbers types as values do, but has pointers in place of upvalues and traces. */
static inline __u32 lua_ir_type(const struct lua_walk *walk, __u32 ref)
{
	return lua_peek(walk, walk->ir + (__u64)ref * LUA_IR_SIZE + LUA_IR_TYPE, 1) & 0x1f;
}

/* What was in a slot at the snapshot, unless the trace has it in a register. */
static inline __u64 lua_stored(const struct lua_walk *walk, const struct lua_inlined *frame,
			       __u32 slot)
{
	__u64 address = walk->jit_base + ((__u64)frame->slot + slot) * LUA_SLOT;
	__u32 ref = lua_walk_entry(walk, address), type;

	if (!ref)
		return frame->slot ? 0 : lua_object_at(walk, address);
	if (ref >= LUA_IR_BIAS)
		return 0;
	type = lua_ir_type(walk, ref);
	return type == LUA_FUNCTION || (type >= LUA_CDATA && type <= LUA_USERDATA) ?
		       lua_walk_constant(walk, ref) :
		       0;
}

static inline __u64 lua_upvalue_slot(const struct lua_walk *walk, __u64 function, __u32 index)
{
	return lua_peek(walk,
			lua_peek(walk, function + LUA_FUNC_UPVALUES + 8ULL * index, 8) +
				LUA_UPVALUE_SLOT,
			8);
}

/* What the path has in @slot. It goes back to where that came from, and looks there now. */
static inline __u64 lua_path_value(const struct lua_search *search, __u32 slot)
{
	const struct lua_walk *walk = &search->walk;
	__u32 depth = search->path.count - 1, count = 0, turn;
	const struct lua_inlined *frame = &search->path.frames[depth];
	__u64 keys[LUA_SITE_KEYS], pc = frame->pc, object = 0;
	struct lua_ins ins;

	for (turn = 0; turn < 2 * LUA_COPIES_MAX && count < LUA_SITE_KEYS; turn++) {
		/* A call's own slots have been used again by the frame above. */
		if (depth < search->kept && !(search->written[depth] >> slot % 64 & 1) &&
		    (depth + 1 == search->path.count ||
		     frame->slot + slot + LUA_CALL_SLOTS < frame[1].slot))
			object = lua_stored(walk, frame, slot);
		if (object)
			break;
		pc = lua_last_write(walk, frame->proto, pc, slot, LUA_SITE_REACH);
		if (!pc) {
			if (!depth || frame->is_tail || !frame[-1].proto ||
			    slot >= lua_peek(walk, frame->proto + LUA_PROTO_PARAMS, 1))
				return 0;
			frame = &search->path.frames[--depth];
			pc = frame->pc;
			ins = lua_ins_at(walk, pc);
			if (!lua_is_call(ins))
				return 0;
			slot += ins.a + LUA_CALL_SLOTS;
			continue;
		}
		ins = lua_ins_at(walk, pc);
		if (ins.op == LUA_OP_TGETS || ins.op == LUA_OP_GGET)
			keys[count++] =
				lua_peek(walk,
					 lua_constant_at(walk, frame->proto,
							 ins.op == LUA_OP_GGET ? ins.d : ins.c),
					 8);
		if (ins.op == LUA_OP_MOV || ins.op == LUA_OP_TGETS) {
			slot = ins.op == LUA_OP_MOV ? ins.d : ins.b;
			continue;
		}
		if (frame->function && ins.op == LUA_OP_GGET)
			object = lua_peek(walk, frame->function + LUA_FUNC_ENV, 8);
		else if (frame->function && ins.op == LUA_OP_UGET)
			object =
				lua_object_at(walk, lua_upvalue_slot(walk, frame->function, ins.d));
		break;
	}
	while (object && count)
		object = lua_field(walk, object, keys[--count]);
	return object;
}

/* A trace has as a constant each function that it has inlined, or else that one's prototype. */
static inline int lua_has_inlined(const struct lua_search *search, __u64 function, __u64 proto)
{
	const struct lua_walk *walk = &search->walk;
	__u32 ref = lua_peek(walk, search->trace + LUA_TRACE_IR_START, 4);
	__u64 constant;

	if (LUA_IR_BIAS - ref > 4 * LUA_SITE_REACH)
		return 0;
	for (; ref < LUA_IR_BIAS; ref++) {
		constant = lua_walk_constant(walk, ref);
		if (constant == function || constant == proto)
			return 1;
	}
	return 0;
}

static inline int lua_path_choose(struct lua_search *search)
{
	if (search->chosen < LUA_SITE_CHOICES)
		return search->choices >> search->chosen++ & 1;
	search->steps = 0;
	return 0;
}

static inline __u64 lua_jump(__u64 pc, struct lua_ins ins)
{
	return pc + (ins.d + 1LL - 0x8000) * LUA_INS;
}

/* Whether @ins, at @pc, has two ways to go on. It puts them in @to. */
static inline int lua_is_branch(const struct lua_walk *walk, __u64 pc, struct lua_ins ins,
				__u64 to[2])
{
	if (ins.op <= LUA_OP_ISF) {
		pc += LUA_INS;
		ins = lua_ins_at(walk, pc);
	} else if (ins.op == LUA_OP_JFORL || ins.op == LUA_OP_JITERL) {
		ins = lua_ins_at(walk, lua_trace_of(walk, ins.d) + LUA_TRACE_FIRST_INS);
	} else if (!lua_op_in(ins, LUA_OP_FORI, LUA_OP_JITERL)) {
		return 0;
	}
	to[0] = pc + LUA_INS;
	to[1] = lua_jump(pc, ins);
	return 1;
}

/* A branch that goes by type needs no snapshot. Another has one, unless its result was known. */
static inline int lua_takes_snapshot(struct lua_ins ins)
{
	return ins.op < LUA_OP_ISEQP || lua_op_in(ins, LUA_OP_FORI, LUA_OP_JFORL);
}

/* Whether it is a "for" from one small constant to another, which may have been unrolled. */
static inline int lua_is_counted_loop(const struct lua_walk *walk, __u64 pc, struct lua_ins ins,
				      const __u64 to[2])
{
	__u64 start = ins.op < LUA_OP_FORL ? pc : to[1] - LUA_INS;
	struct lua_ins limit = lua_ins_at(walk, start - 2 * LUA_INS);

	return ins.op >= LUA_OP_FORI && limit.op == LUA_OP_KSHORT && limit.d <= LUA_SITE_CHAIN;
}

/* A trace, and each that branches off it, ends where its loop comes round. */
static inline int lua_is_own_loop(const struct lua_search *search, struct lua_ins ins)
{
	return (ins.op == LUA_OP_JFORL || ins.op == LUA_OP_JITERL) &&
	       ins.d == (lua_peek(&search->walk, search->trace + LUA_TRACE_ROOT, 2) ?:
				 search->walk.trace);
}

static inline int lua_path_ends_at(const struct lua_search *search, __u64 pc)
{
	return pc == search->end_pc && search->made == search->calls;
}

/* How many calls like ours the FFI function @cdata makes. */
static inline __u32 lua_ffi_calls(const struct lua_search *search, __u64 cdata)
{
	__u64 address = lua_peek(&search->walk, cdata + LUA_CDATA_DATA, 8);

	/* What else can be called is a type, as a constructor, and that holds a small number. */
	if (!((__u32)address >> 16))
		return 0;
	if (!lua_is_indirect(search->target))
		return lua_is_near(address, search->target, LUA_NEAR_STDIO);
	return (search->target & LUA_CALLS_FFI) &&
	       !lua_scan_calls(search, address, search->from, search->to, 0);
}

/* How many calls of the C library a builtin makes, going by its name. */
static inline __u32 lua_stdio_calls(const struct lua_search *search, struct lua_ins ins)
{
	const struct lua_inlined *frame = &search->path.frames[search->path.count - 1];
	const struct lua_walk *walk = &search->walk;
	struct lua_name name =
		lua_name_resolve(walk, lua_slot_name(walk, frame->proto, frame->pc, ins.a));
	__u32 last_is_call = ins.op == LUA_OP_CALLM || ins.op == LUA_OP_CALLMT;

	if (lua_name_ends_in(walk, name, LUA_WORD_WRITE))
		return (__u8)(ins.c - 1 + 2 * last_is_call - (name.kind == LUA_NAME_METHOD));
	return lua_name_ends_in(walk, name, LUA_WORD_FLUSH);
}

/* How many calls like ours a call of @callee makes, if that is not an inlined Lua function. */
static inline __u32 lua_path_calls(struct lua_search *search, struct lua_ins ins, __u64 callee)
{
	const struct lua_walk *walk = &search->walk;
	__u32 count;

	if (callee && lua_is(walk, callee, LUA_CDATA))
		return lua_ffi_calls(search, callee);
	if (search->made == search->calls)
		return 0;
	if (callee && lua_is(walk, callee, LUA_FUNCTION) &&
	    lua_peek(walk, callee + LUA_FUNC_ID, 1) != LUA_ID_LUA) {
		if (search->target == LUA_CALLS_FFI ||
		    lua_is_near(search->target, lua_peek(walk, callee + LUA_FUNC_C, 8),
				LUA_NEAR_VM))
			return 0;
		count = lua_stdio_calls(search, ins);
		return count && lua_path_choose(search) ? count : 0;
	}
	if (!search->doubts || !lua_path_choose(search))
		return 0;
	search->doubts--;
	search->is_guess = 1;
	return lua_stdio_calls(search, ins) ?: 1;
}

/* Leaves the innermost function, and any pcall that called it. */
static inline void lua_path_pop(struct lua_search *search)
{
	struct lua_site *path = &search->path;

	while (--path->count && !path->frames[path->count - 1].proto)
		;
	if (search->kept > path->count)
		search->kept = path->count;
}

static inline enum lua_outcome lua_path_advance(struct lua_search *search)
{
	if (!search->path.count)
		return LUA_PATH_FAILS;
	search->path.frames[search->path.count - 1].pc += LUA_INS;
	return LUA_PATH_GOES_ON;
}

/* The prototype of @object, if that is a Lua function which the trace has inlined. Else 0. */
static inline __u64 lua_inlined_proto(const struct lua_search *search, __u64 object)
{
	const struct lua_walk *walk = &search->walk;
	__u64 proto;

	if (!object || !lua_is(walk, object, LUA_FUNCTION) ||
	    lua_peek(walk, object + LUA_FUNC_ID, 1) != LUA_ID_LUA)
		return 0;
	proto = lua_peek(walk, object + LUA_FUNC_CODE, 8) - LUA_PROTO_CODE;
	return lua_has_inlined(search, object, proto) ? proto : 0;
}

/* Puts a frame @slots above the innermost, or with 0 in its place. @proto is 0 for a builtin. */
static inline enum lua_outcome lua_path_enter(struct lua_search *search, __u64 function,
					      __u64 proto, __u32 slots)
{
	struct lua_site *path = &search->path;
	__u32 depth = path->count - !slots;

	if (depth == LUA_SITE_DEPTH)
		return LUA_PATH_FAILS;
	slots += path->frames[path->count - 1].slot;
	path->frames[depth] = (struct lua_inlined){ function, proto,
						    proto ? proto + LUA_PROTO_CODE : 0, slots,
						    depth < path->count };
	path->count = depth + 1;
	if (search->kept > depth)
		search->kept = depth;
	return LUA_PATH_GOES_ON;
}

/* If the call @ins is of pcall() or xpcall(), the function that it is given. Else 0. */
static inline __u64 lua_protected_function(const struct lua_search *search, struct lua_ins ins)
{
	const struct lua_inlined *frame = &search->path.frames[search->path.count - 1];
	const struct lua_walk *walk = &search->walk;
	__u64 first = ins.c > 1 ? lua_path_value(search, ins.a + LUA_CALL_SLOTS) : 0;

	if (!lua_inlined_proto(search, first) ||
	    !lua_name_ends_in(
		    walk, lua_name_resolve(walk, lua_callee_name(walk, frame->proto, frame->pc)),
		    LUA_WORD_PCALL))
		return 0;
	return first;
}

/* A table's __index or __newindex function runs only if the key is missing, so both are tried. */
static inline enum lua_outcome lua_path_index(struct lua_search *search, struct lua_ins ins)
{
	const struct lua_walk *walk = &search->walk;
	__u64 object = lua_path_value(search, ins.b), proto;

	if (!object || !lua_is(walk, object, LUA_TABLE))
		return lua_path_advance(search);
	object = lua_raw_field(walk, lua_peek(walk, object + LUA_TABLE_META, 8),
			       lua_event_name(walk, ins.op >= LUA_OP_TSETV));
	proto = lua_inlined_proto(search, object);
	if (!proto || !lua_path_choose(search))
		return lua_path_advance(search);
	return lua_path_enter(search, object, proto, LUA_CALL_SLOTS);
}

static inline enum lua_outcome lua_path_call(struct lua_search *search, struct lua_ins ins)
{
	const struct lua_walk *walk = &search->walk;
	__u64 callee = lua_path_value(search, ins.a), proto = lua_inlined_proto(search, callee);
	__u32 slots = ins.op >= LUA_OP_CALLMT ? 0 : ins.a + LUA_CALL_SLOTS, count;
	__u64 guarded = 0;

	if (!proto && callee && lua_is(walk, callee, LUA_FUNCTION)) {
		/* A trace ends at a builtin that cannot be compiled. */
		if (lua_path_ends_at(search, lua_peek(walk, callee + LUA_FUNC_CODE, 8)))
			return LUA_PATH_FITS;
		guarded = lua_protected_function(search, ins);
	}
	search->written[search->path.count - 1] |= ~0ULL << ins.a % 64;
	if (proto)
		return lua_path_enter(search, callee, proto, slots);
	if (guarded)
		return lua_path_enter(search, callee, 0, slots) ?:
			       lua_path_enter(search, guarded, lua_inlined_proto(search, guarded),
					      LUA_CALL_SLOTS);
	count = lua_path_calls(search, ins, callee);
	/* As in the interpreter, the frame that makes a tail call is gone. */
	if (ins.op >= LUA_OP_CALLMT)
		lua_path_pop(search);
	if (search->made < search->nth && search->made + count >= search->nth)
		search->hit = search->path;
	search->made += count;
	return search->made > search->calls ? LUA_PATH_FAILS : lua_path_advance(search);
}

static inline enum lua_outcome lua_path_step(struct lua_search *search)
{
	struct lua_inlined *frame = &search->path.frames[search->path.count - 1];
	const struct lua_walk *walk = &search->walk;
	struct lua_ins ins;
	__u64 to[2];

	if (lua_path_ends_at(search, frame->pc))
		return LUA_PATH_FITS;
	if (!search->steps || !lua_proto_has(walk, frame->proto, frame->pc))
		return LUA_PATH_FAILS;
	search->steps--;
	ins = lua_ins_at(walk, frame->pc);
	if (lua_sets_a(ins))
		search->written[search->path.count - 1] |= 1ULL << ins.a % 64;
	if (lua_is_call(ins))
		return lua_path_call(search, ins);
	if (lua_op_in(ins, LUA_OP_GSET + 1, LUA_OP_TSETM - 1))
		return lua_path_index(search, ins);
	if (lua_is_branch(walk, frame->pc, ins, to)) {
		if (lua_path_ends_at(search, to[0]) || lua_path_ends_at(search, to[1]))
			return LUA_PATH_FITS;
		if (lua_takes_snapshot(ins) && !lua_is_counted_loop(walk, frame->pc, ins, to) &&
		    !search->doubts--)
			return LUA_PATH_FAILS;
		frame->pc = to[!lua_is_own_loop(search, ins) && lua_path_choose(search)];
		return LUA_PATH_GOES_ON;
	}
	if (ins.op == LUA_OP_JMP || ins.op == LUA_OP_UCLO || ins.op == LUA_OP_ISNEXT) {
		frame->pc = lua_jump(frame->pc, ins);
		return LUA_PATH_GOES_ON;
	}
	if (lua_op_in(ins, LUA_OP_RETM, LUA_OP_FORI - 1))
		lua_path_pop(search);
	return lua_path_advance(search);
}

static inline int lua_sites_agree(const struct lua_site *one, const struct lua_site *other)
{
	__u32 i;

	for (i = 0; i < one->count && i < other->count; i++)
		if (one->frames[i].pc != other->frames[i].pc)
			return 0;
	return one->count == other->count;
}

/* Tries each path from @pc, in the snapshot's innermost frame. Adds those that fit to @site. */
static inline void lua_search_from(struct lua_search *search, __u64 pc, __u32 doubts,
				   struct lua_site *site)
{
	enum lua_outcome outcome;
	__u32 i;

	for (search->choices = 0; search->steps; search->choices |= 1U << (search->chosen - 1)) {
		search->path = search->start;
		search->kept = search->start.count;
		search->path.frames[search->kept - 1].pc = pc;
		search->made = search->chosen = search->is_guess = 0;
		search->doubts = doubts;
		search->steps--;
		for (i = 0; i < LUA_SITE_DEPTH; i++)
			search->written[i] = 0;
		do
			outcome = lua_path_step(search);
		while (outcome == LUA_PATH_GOES_ON);

		if (outcome == LUA_PATH_FITS && !site->count) {
			*site = search->hit;
			site->is_exact = 1;
		}
		if (outcome == LUA_PATH_FITS &&
		    (search->is_guess || !lua_sites_agree(site, &search->hit)))
			site->is_exact = 0;
		while (search->chosen && search->choices >> (search->chosen - 1) & 1)
			search->choices ^= 1U << --search->chosen;
		if (!search->chosen)
			return;
	}
}

/* Whether the first guard among @count instructions of the IR, from @ref on, is a comparison. */
static inline int lua_guards_comparison(const struct lua_walk *walk, __u32 ref, __u32 count)
{
	__u64 ir;

	while (count--) {
		ir = lua_peek(walk, walk->ir + (__u64)ref++ * LUA_IR_SIZE, 8);
		if (ir >> 8 * LUA_IR_TYPE & LUA_IR_GUARD)
			return (__u8)(ir >> 8 * LUA_IR_OP) <= LUA_IR_LAST_COMPARISON;
	}
	return 0;
}

/*
 * The snapshot of a branch has the way that the trace does not take. This finds the other ways of
 * the branches that lead to the snapshot's pc. There are none if the snapshot before that, at
 * @earlier_pc, was the branch's.
 */
static inline __u32 lua_other_ways(const struct lua_search *search, __u64 earlier_pc,
				   __u64 ways[LUA_SITE_CHAIN])
{
	const struct lua_inlined *frame = &search->start.frames[search->start.count - 1];
	const struct lua_walk *walk = &search->walk;
	__u64 first = frame->proto + LUA_PROTO_CODE, pc, to[2];
	__u64 end = first + LUA_INS * lua_peek(walk, frame->proto + LUA_PROTO_CODE_LEN, 4);
	__u32 count = 0, i;
	struct lua_ins ins;

	pc = frame->pc - first > LUA_INS * LUA_SITE_REACH ? frame->pc - LUA_INS * LUA_SITE_REACH :
							    first;
	for (i = 0; i < 2 * LUA_SITE_REACH && pc < end; i++, pc += LUA_INS) {
		ins = lua_ins_at(walk, pc);
		if (!lua_takes_snapshot(ins) || !lua_is_branch(walk, pc, ins, to) ||
		    (to[0] != frame->pc && to[1] != frame->pc))
			continue;
		if (to[to[0] == frame->pc] == earlier_pc)
			return 0;
		if (count < LUA_SITE_CHAIN)
			ways[count++] = to[to[0] == frame->pc];
	}
	return count;
}

/* Takes the frames of snapshot @index. Returns 0 unless all of them are known. */
static inline int lua_search_start(struct lua_search *search, __u32 index)
{
	struct lua_walk *walk = &search->walk;
	struct lua_frame frame = { 0 };
	__u32 count = 0, i;

	lua_walk_to_place(walk, lua_walk_snapshot(walk, search->trace, index));
	while (frame.base != walk->jit_base) {
		if (count == LUA_SITE_DEPTH || lua_walk_next(walk, &frame) <= 0 ||
		    !frame.compiled || (frame.proto ? !frame.pc : !count))
			return 0;
		search->path.frames[count++] =
			(struct lua_inlined){ frame.function, frame.proto, frame.pc,
					      (frame.base - walk->jit_base) / LUA_SLOT, 0 };
	}
	for (i = 0; i < count; i++)
		search->start.frames[i] = search->path.frames[count - 1 - i];
	search->start.count = count;
	return 1;
}

/* For a walk that has just started, with called_from set. @site has no frames if none fits. */
static inline void lua_site_find(struct lua_search *search, const struct lua_walk *started,
				 struct lua_site *site)
{
	struct lua_walk *walk = &search->walk;
	__u64 trace = lua_trace_of(started, started->trace), ways[LUA_SITE_CHAIN], earlier_pc = 0,
	      pc;
	__u32 size = lua_peek(started, trace + LUA_TRACE_MCODE_SIZE, 4);
	__u32 at, index, ref, is_last, is_branch, count = 0, doubts, i;

	site->count = 0;
	*walk = *started;
	walk->ir = lua_peek(walk, trace + LUA_TRACE_IR, 8);
	search->trace = trace;
	search->mcode = lua_peek(walk, trace + LUA_TRACE_MCODE, 8);
	search->target =
		lua_machine_call(lua_peek(walk, walk->called_from - 8, 8), walk->called_from);
	if (!search->target)
		return;
	at = lua_first_turn(search, walk->called_from - search->mcode, size);
	index = lua_snapshot_before(walk, trace, at - 1);
	is_last = index + 1 >= lua_peek(walk, trace + LUA_TRACE_SNAP_COUNT, 2);
	search->from = lua_snapshot_field(walk, trace, index, LUA_SNAP_MCODE) * LUA_MCODE_UNIT;
	search->to = is_last ? size :
			       lua_snapshot_field(walk, trace, index + 1, LUA_SNAP_MCODE) *
				       LUA_MCODE_UNIT;
	search->nth = lua_count_calls(search, search->from, at);
	search->calls = search->nth + lua_count_calls(search, at, search->to);
	/* After its last snapshot a loop comes round to its first. */
	search->end_pc = lua_walk_snapshot(walk, trace, is_last ? 0 : index + 1) >> 8;
	ref = lua_snapshot_field(walk, trace, index, LUA_SNAP_REF);
	if (index > 1 && lua_guards_comparison(walk, ref - 1, 1))
		earlier_pc = lua_walk_snapshot(walk, trace, index - 1) >> 8;
	if (!search->nth || !lua_search_start(search, index))
		return;

	pc = search->start.frames[search->start.count - 1].pc;
	if (index && lua_guards_comparison(walk, ref, LUA_SITE_CHAIN))
		count = lua_other_ways(search, earlier_pc, ways);
	/* With nothing between it and a comparison of numbers, the snapshot is that of a branch. */
	is_branch = count && lua_guards_comparison(walk, ref, 1) &&
		    lua_ir_type(walk, ref) >= LUA_NUMBER;
	search->steps = LUA_SITE_STEPS;
	for (doubts = 0; doubts <= LUA_SITE_DOUBTS && !site->count; doubts++) {
		for (i = 0; i < count; i++)
			lua_search_from(search, ways[i], doubts, site);
		if (!site->count && !is_branch)
			lua_search_from(search, pc, doubts, site);
	}
	if (!search->steps)
		site->is_exact = 0;
}

#endif
