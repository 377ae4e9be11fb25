/* SPDX-License-Identifier: GPL-2.0 */
/* For lua_site.h: what a path through the bytecode has in a slot, as far as that is known. */
#ifndef IOTRACE_LUA_KNOWN_H
#define IOTRACE_LUA_KNOWN_H

#include "lua_search.h"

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

#endif
