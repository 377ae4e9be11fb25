/* SPDX-License-Identifier: GPL-2.0 */
/* For lua_site.h: the state of a search, and the calls that it counts in machine code. */
#ifndef IOTRACE_LUA_SEARCH_H
#define IOTRACE_LUA_SEARCH_H

#include "lua_code.h"
#include "lua_walk.h"

#define LUA_SITE_MCODE_MAX 8192 /* bytes of machine code in one search for calls */
#define LUA_SITE_STEPS	   2048 /* bytecodes, on all paths */
#define LUA_SITE_CHOICES   32	/* on one path */
#define LUA_SITE_DOUBTS	   2	/* the comparisons, and unknown callers of C, on one path */
#define LUA_SITE_REPEATS   4	/* the comparisons on a path that casts doubt on another */
#define LUA_SITE_REACH	   256	/* how far a branch, a write to a slot, or a constant is sought */
#define LUA_SITE_KEYS	   4	/* as in a.b.c.d.e */
#define LUA_SITE_CHAIN	   8	/* of colliding keys, or of __index tables */

/* fwrite(), fputc() and fflush() lie this near each other, and the VM's own code that near. */
#define LUA_NEAR_STDIO (64 << 10)
#define LUA_NEAR_VM    (512 << 10)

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
	__u32 is_guess, may_guess;

	/* A bit for each choice on the path. The next path differs in the last that it can. */
	__u32 choices, chosen;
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

#endif
