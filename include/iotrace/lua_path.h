/* SPDX-License-Identifier: GPL-2.0 */
/* For lua_site.h: follows one path through the bytecode, and counts the calls that it makes. */
#ifndef IOTRACE_LUA_PATH_H
#define IOTRACE_LUA_PATH_H

#include "lua_known.h"

#define LUA_WORD_PCALL 0x6c6c616370ULL
#define LUA_WORD_WRITE 0x6574697277ULL
#define LUA_WORD_FLUSH 0x6873756c66ULL

enum lua_outcome {
	LUA_PATH_GOES_ON,
	LUA_PATH_FITS,
	LUA_PATH_FAILS,
};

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
	if (!search->may_guess || !search->doubts || !lua_path_choose(search))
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

#endif
