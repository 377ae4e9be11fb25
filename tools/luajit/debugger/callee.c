// SPDX-License-Identifier: GPL-2.0
#include "luajit/debugger/bytecode.h"
#include "luajit/debugger/callee.h"
#include "luajit/debugger/proto.h"

/* How far before a call its function may have been fetched. The process is paused meanwhile. */
#define SEARCHED_MAX 4096
/* A loop calls a copy of its iterator, this many slots further up. */
#define ITERATOR_SLOTS 3
/* A method's object goes after the function and the frame's link. */
#define SELF_SLOT 2

struct instruction {
	const struct op *op;
	u32 a, b, c, d;
};

static struct instruction instruction_at(struct naming *naming, u64 pc)
{
	u32 ins = vm_peek(naming->vm, pc, LUA_INS);

	return (struct instruction){ naming_op(naming, ins & 0xff), ins >> 8 & 0xff, ins >> 24,
				     ins >> 16 & 0xff, ins >> 16 };
}

static bool is_op(const struct instruction *ins, const char *names)
{
	return word_index(names, ins->op->name) >= 0;
}

static struct lua_text constant(const struct vm *vm, u64 proto, u64 index)
{
	return string_text(vm,
			   vm_u64(vm, vm_u64(vm, proto + LUA_PROTO_CONSTANTS) - 8 * (index + 1)));
}

/* What the bytecode at @pc fetches. */
static struct callee fetched_by(struct naming *naming, u64 proto, u64 pc)
{
	struct instruction ins = instruction_at(naming, pc);
	struct instruction before = instruction_at(naming, pc - LUA_INS);
	bool has_self = is_op(&before, "MOV") && before.a == ins.a + SELF_SLOT && before.d == ins.b;
	const struct vm *vm = naming->vm;

	if (is_op(&ins, "GGET"))
		return (struct callee){ "global", constant(vm, proto, ins.d) };
	if (is_op(&ins, "TGETS"))
		return (struct callee){ has_self ? "method" : "field", constant(vm, proto, ins.c) };
	if (is_op(&ins, "UGET"))
		return (struct callee){ "upvalue", proto_upvalue_name(vm, proto, ins.d) };
	return (struct callee){ 0 };
}

/* Goes back from @pc to the bytecode that last wrote to @slot. Returns its address, or 0. */
static u64 last_write(struct naming *naming, u64 first, u64 pc, u32 slot)
{
	while ((pc -= LUA_INS) >= first) {
		struct instruction ins = instruction_at(naming, pc);

		if (ins.op->is[A_RESULT] && ins.a == slot)
			return pc;
		if (ins.op->is[A_RANGE] && ins.a <= slot && (slot <= ins.d || !is_op(&ins, "KNIL")))
			break;
	}
	return 0;
}

static struct callee name_slot(struct naming *naming, u64 proto, u64 pc, u32 slot)
{
	u64 first = pc - LUA_INS * min_u64(proto_position(proto, pc) - 1, SEARCHED_MAX);

	for (;;) {
		struct callee local = { "local", proto_local_name(naming->vm, proto, pc, slot) };
		struct instruction ins;

		if (*local.name.text)
			return local;
		pc = last_write(naming, first, pc, slot);
		if (!pc)
			return (struct callee){ 0 };
		ins = instruction_at(naming, pc);
		if (!is_op(&ins, "MOV"))
			return fetched_by(naming, proto, pc);
		slot = ins.d;
	}
}

static struct callee name_metamethod(const struct instruction *ins)
{
	static const struct {
		const char *name, *ops;
	} events[] = {
		{ "__index", "GGET TGETV TGETS TGETB TGETR" },
		{ "__newindex", "GSET TSETV TSETS TSETB TSETM TSETR" },
		{ "__eq", "ISEQV ISNEV ISEQS ISNES ISEQN ISNEN ISEQP ISNEP" },
		{ "__lt", "ISLT ISGE" },
		{ "__le", "ISLE ISGT" },
		{ "__add", "ADDVN ADDNV ADDVV" },
		{ "__sub", "SUBVN SUBNV SUBVV" },
		{ "__mul", "MULVN MULNV MULVV" },
		{ "__div", "DIVVN DIVNV DIVVV" },
		{ "__mod", "MODVN MODNV MODVV" },
		{ "__pow", "POW" },
		{ "__unm", "UNM" },
		{ "__len", "LEN" },
		{ "__concat", "CAT" },
		{ "__gc", "FNEW TNEW TDUP" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		if (is_op(ins, events[i].ops))
			return (struct callee){ "metamethod", lua_format("%s", events[i].name) };
	return (struct callee){ 0 };
}

struct callee callee_of(struct naming *naming, const struct lua_walk *walk)
{
	struct lua_walk ahead = *walk;
	struct lua_frame caller;
	struct instruction ins;
	struct callee callee;

	if (lua_walk_next(&ahead, &caller) <= 0 || !caller.pc ||
	    !proto_position(caller.proto, caller.pc))
		return (struct callee){ 0 };
	ins = instruction_at(naming, caller.pc);
	if (is_op(&ins, "CALL CALLM CALLT CALLMT"))
		callee = name_slot(naming, caller.proto, caller.pc, ins.a);
	else if (is_op(&ins, "ITERC ITERN"))
		callee = name_slot(naming, caller.proto, caller.pc, ins.a - ITERATOR_SLOTS);
	else
		callee = name_metamethod(&ins);
	/* Stripped code has no names for its upvalues. */
	return *callee.name.text ? callee : (struct callee){ 0 };
}
