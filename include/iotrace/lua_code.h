/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a prototype's bytecode and the names of its variables, in the tool or the kernel. */
#ifndef IOTRACE_LUA_CODE_H
#define IOTRACE_LUA_CODE_H

#include "lua_peek.h"

/* How far before a call its function may have been fetched, and through how many copies. */
#define LUA_FETCH_REACH 4096
#define LUA_COPIES_MAX	8
/* Of the names in one prototype. */
#define LUA_NAMES_SIZE_MAX (1U << 20)
/* A loop calls a copy of its iterator, this many slots further up. */
#define LUA_ITERATOR_SLOTS 3
/* A call's arguments follow the function and the frame's link. */
#define LUA_CALL_SLOTS 2

struct lua_ins {
	__u8 op, a, c, b;
	__u16 d;
};

static inline struct lua_ins lua_decode(__u32 word)
{
	return (struct lua_ins){ word, word >> 8, word >> 16, word >> 24, word >> 16 };
}

static inline struct lua_ins lua_ins_at(const struct lua_walk *walk, __u64 pc)
{
	return lua_decode(lua_peek(walk, pc, LUA_INS));
}

static inline int lua_op_in(struct lua_ins ins, __u8 first, __u8 last)
{
	return ins.op >= first && ins.op <= last;
}

static inline int lua_is_call(struct lua_ins ins)
{
	return lua_op_in(ins, LUA_OP_CALLM, LUA_OP_CALLT);
}

/* Whether it writes to slot A alone. In a body, those after JMP are newer builds' bit operators. */
static inline int lua_sets_a(struct lua_ins ins)
{
	return lua_op_in(ins, LUA_OP_ISTC, LUA_OP_IST - 1) ||
	       (lua_op_in(ins, LUA_OP_MOV, LUA_OP_UGET) && ins.op != LUA_OP_KNIL) ||
	       (lua_op_in(ins, LUA_OP_FNEW, LUA_OP_TSETV - 1) && ins.op != LUA_OP_GSET) ||
	       ins.op > LUA_OP_JMP;
}

/* Whether it may write to any slot from A up. */
static inline int lua_sets_from_a(struct lua_ins ins)
{
	return ins.op == LUA_OP_KNIL || ins.op == LUA_OP_TSETM ||
	       lua_op_in(ins, LUA_OP_CALLM, LUA_OP_RETM) ||
	       lua_op_in(ins, LUA_OP_FORI, LUA_OP_JITERL);
}

/* Goes back from @pc to the bytecode that last wrote to @slot alone. Returns its address, or 0. */
static inline __u64 lua_last_write(const struct lua_walk *walk, __u64 proto, __u64 pc, __u32 slot,
				   __u32 reach)
{
	struct lua_ins ins;

	while (reach-- && (pc -= LUA_INS) > proto + LUA_PROTO_CODE) {
		ins = lua_ins_at(walk, pc);
		if (ins.a == slot && lua_sets_a(ins))
			return pc;
		if (lua_sets_from_a(ins) && ins.a <= slot &&
		    (slot <= ins.d || ins.op != LUA_OP_KNIL))
			break;
	}
	return 0;
}

/* Where the address of a constant object, such as a string, is kept. */
static inline __u64 lua_constant_at(const struct lua_walk *walk, __u64 proto, __u32 index)
{
	return lua_peek(walk, proto + LUA_PROTO_CONSTANTS, 8) - 8 * (index + 1ULL);
}

/* As the "namewhat" of debug.getinfo(). */
enum lua_name_kind {
	LUA_NAME_NONE,
	LUA_NAME_LOCAL,
	LUA_NAME_UPVALUE,
	LUA_NAME_METAMETHOD,
	LUA_NAME_GLOBAL, /* from here on, the name is a constant */
	LUA_NAME_FIELD,
	LUA_NAME_METHOD,
};

/* It points only into the prototype, until lua_name_resolve() has looked up a constant. */
struct lua_name {
	__u64 at;
	const char *word; /* the text, if it is not in the VM */
	__u32 length;	  /* 0 if there is no name */
	__u32 kind;
};

static inline struct lua_name lua_name_resolve(const struct lua_walk *walk, struct lua_name name)
{
	if (name.word) {
		for (name.length = 0; name.word[name.length];)
			name.length++;
	} else if (name.kind >= LUA_NAME_GLOBAL) {
		name.at = lua_peek(walk, name.at, 8);
		name.length = lua_peek(walk, name.at + LUA_STRING_LEN, 4);
		name.at += LUA_STRING_DATA;
	}
	return name;
}

/* Whether the last five bytes of a name that has been resolved are those of @word. */
static inline int lua_name_ends_in(const struct lua_walk *walk, struct lua_name name, __u64 word)
{
	return !name.word && name.length >= 5 &&
	       lua_peek(walk, name.at + name.length - 5, 5) == word;
}

/* The variables of one list, in turn. Those of a stripped prototype are not there. */
struct lua_variables {
	struct lua_bytes bytes;
	__u64 end;
	__u32 position, scope_start;
	__u32 count; /* so far: the last is in the slot, or is the upvalue, before this */
	struct lua_name name;
};

static inline struct lua_variables lua_variables_of(const struct lua_walk *walk, __u64 proto,
						    __u32 list, __u64 pc)
{
	__u64 at = lua_peek(walk, proto + list, 8);
	__u64 size = proto + lua_peek(walk, proto + LUA_PROTO_SIZE, 4) - at;

	return (struct lua_variables){
		.bytes.at = at,
		.end = at && size <= LUA_NAMES_SIZE_MAX ? at + size : 0,
		.position = (pc - proto - LUA_PROTO_CODE) / LUA_INS,
	};
}

static inline __u8 lua_variables_take(const struct lua_walk *walk, struct lua_variables *list)
{
	return list->bytes.at < list->end ? lua_take(walk, &list->bytes) : 0;
}

static inline __u32 lua_variables_number(const struct lua_walk *walk, struct lua_variables *list)
{
	__u32 value = 0, shift, byte = 0x80;

	for (shift = 0; shift < 32 && byte >= 0x80; shift += 7) {
		byte = lua_variables_take(walk, list);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

static inline int lua_next_upvalue(const struct lua_walk *walk, struct lua_variables *list)
{
	list->name = (struct lua_name){ .at = list->bytes.at, .kind = LUA_NAME_UPVALUE };
	while (lua_variables_take(walk, list))
		list->name.length++;
	list->count++;
	return list->name.length != 0;
}

/* Of those in scope. Each has a name, or a number if it is a loop's own, and then its range. */
static inline int lua_next_local(const struct lua_walk *walk, struct lua_variables *list)
{
	static const char *const hidden[] = { "(for index)",	 "(for limit)", "(for step)",
					      "(for generator)", "(for state)", "(for control)" };
	__u8 first;

	while ((first = lua_variables_take(walk, list))) {
		list->name = (struct lua_name){ .at = list->bytes.at - 1,
						.length = 1,
						.kind = LUA_NAME_LOCAL };
		if (first <= sizeof(hidden) / sizeof(*hidden))
			list->name.word = hidden[first - 1];
		while (!list->name.word && lua_variables_take(walk, list))
			list->name.length++;
		list->scope_start += lua_variables_number(walk, list);
		if (list->scope_start > list->position)
			break;
		if (list->position - list->scope_start < lua_variables_number(walk, list)) {
			list->count++;
			return 1;
		}
	}
	list->end = 0;
	return 0;
}

static inline struct lua_name lua_local_name(const struct lua_walk *walk, __u64 proto, __u64 pc,
					     __u64 slot)
{
	struct lua_variables list = lua_variables_of(walk, proto, LUA_PROTO_LOCALS, pc);

	while (lua_next_local(walk, &list))
		if (list.count - 1 == slot)
			return list.name;
	return (struct lua_name){ 0 };
}

static inline struct lua_name lua_upvalue_name(const struct lua_walk *walk, __u64 proto,
					       __u32 index)
{
	struct lua_variables list = lua_variables_of(walk, proto, LUA_PROTO_UPVALUE_NAMES, 0);

	while (lua_next_upvalue(walk, &list))
		if (list.count - 1 == index)
			return list.name;
	return (struct lua_name){ 0 };
}

/* What the bytecode at @pc fetches. */
static inline struct lua_name lua_fetched_name(const struct lua_walk *walk, __u64 proto, __u64 pc)
{
	struct lua_ins ins = lua_ins_at(walk, pc), before = lua_ins_at(walk, pc - LUA_INS);
	int has_self = before.op == LUA_OP_MOV && before.a == ins.a + LUA_CALL_SLOTS &&
		       before.d == ins.b;

	if (ins.op == LUA_OP_GGET)
		return (struct lua_name){ .at = lua_constant_at(walk, proto, ins.d),
					  .kind = LUA_NAME_GLOBAL };
	if (ins.op == LUA_OP_TGETS)
		return (struct lua_name){ .at = lua_constant_at(walk, proto, ins.c),
					  .kind = has_self ? LUA_NAME_METHOD : LUA_NAME_FIELD };
	return ins.op == LUA_OP_UGET ? lua_upvalue_name(walk, proto, ins.d) :
				       (struct lua_name){ 0 };
}

static inline struct lua_name lua_slot_name(const struct lua_walk *walk, __u64 proto, __u64 pc,
					    __u32 slot)
{
	struct lua_name local;
	struct lua_ins ins;
	int copies;

	for (copies = 0; copies < LUA_COPIES_MAX; copies++) {
		local = lua_local_name(walk, proto, pc, slot);
		if (local.kind)
			return local;
		pc = lua_last_write(walk, proto, pc, slot, LUA_FETCH_REACH);
		if (!pc)
			break;
		ins = lua_ins_at(walk, pc);
		if (ins.op != LUA_OP_MOV)
			return lua_fetched_name(walk, proto, pc);
		slot = ins.d;
	}
	return (struct lua_name){ 0 };
}

/* The metamethod that this bytecode may call, or NULL. */
static inline const char *lua_metamethod(struct lua_ins ins)
{
	static const char *const operators[] = { "__add", "__sub", "__mul", "__div", "__mod" };
	static const struct {
		__u8 first, last;
		const char *name;
	} events[] = {
		{ 0, LUA_OP_ISLE - 1, "__lt" },
		{ LUA_OP_ISLE, LUA_OP_ISEQV - 1, "__le" },
		{ LUA_OP_ISEQV, LUA_OP_ISTC - 1, "__eq" },
		{ LUA_OP_UNM, LUA_OP_UNM, "__unm" },
		{ LUA_OP_LEN, LUA_OP_LEN, "__len" },
		{ LUA_OP_POW, LUA_OP_POW, "__pow" },
		{ LUA_OP_CAT, LUA_OP_CAT, "__concat" },
		{ LUA_OP_FNEW, LUA_OP_GGET - 1, "__gc" },
		{ LUA_OP_GSET, LUA_OP_GSET, "__newindex" },
		{ LUA_OP_GGET, LUA_OP_TSETV - 1, "__index" },
		{ LUA_OP_TSETV, LUA_OP_CALLM - 1, "__newindex" },
	};
	__u32 i;

	if (lua_op_in(ins, LUA_OP_ADDVN, LUA_OP_POW - 1))
		return operators[(ins.op - LUA_OP_ADDVN) % (sizeof(operators) / sizeof(*operators))];
	for (i = 0; i < sizeof(events) / sizeof(*events); i++)
		if (lua_op_in(ins, events[i].first, events[i].last))
			return events[i].name;
	return (void *)0;
}

/*
 * A Lua function has no name of its own. As in debug.traceback(), it takes that of the variable or
 * field that its caller, at @pc, fetched it from, or that of the metamethod that it serves as.
 */
static inline struct lua_name lua_callee_name(const struct lua_walk *walk, __u64 proto, __u64 pc)
{
	struct lua_ins ins = lua_ins_at(walk, pc);
	const char *event;

	if (lua_is_call(ins))
		return lua_slot_name(walk, proto, pc, ins.a);
	if (lua_op_in(ins, LUA_OP_ITERC, LUA_OP_ITERN))
		return lua_slot_name(walk, proto, pc, ins.a - LUA_ITERATOR_SLOTS);
	/* No code has this first bytecode and all operands 0, so the memory was not there. */
	event = ins.op || ins.a || ins.d ? lua_metamethod(ins) : (void *)0;
	return (struct lua_name){ .word = event, .kind = event ? LUA_NAME_METAMETHOD : 0 };
}

#endif
