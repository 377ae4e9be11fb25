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

#include "lua_path.h"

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
	search->may_guess = 1;
	for (doubts = 0; doubts <= LUA_SITE_DOUBTS && !site->count; doubts++) {
		for (i = 0; i < count; i++)
			lua_search_from(search, ways[i], doubts, site);
		if (!site->count && !is_branch)
			lua_search_from(search, pc, doubts, site);
	}
	/* A comparison that was made before leaves no snapshot, so a path with more of them may be ours. */
	search->may_guess = 0;
	for (i = 0; i < count && site->count && site->is_exact; i++)
		lua_search_from(search, ways[i], LUA_SITE_REPEATS, site);
	if (site->count && site->is_exact && !is_branch)
		lua_search_from(search, pc, LUA_SITE_REPEATS, site);
	if (!search->steps)
		site->is_exact = 0;
}

#endif
