/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Pairs the entries and returns of Lua functions, by coroutine and by height on its stack.
 * A frame that lies above the present one has been left: by an error, or in compiled code.
 */
#ifndef LUAJIT_TRACE_CALLS_H
#define LUAJIT_TRACE_CALLS_H

#include "event/hit_stacks.h"
#include "luajit/trace/plan.h"
#include "luajit/trace/record.h"

/* Past these, the oldest coroutine's calls are closed, and new functions share a name. */
#define LUA_CALLS_BYTES_MAX (64U << 20)
#define LUA_FUNCTIONS_MAX   (1U << 16)
/* Of a longer run of tail calls, each further one ends at its jump. */
#define LUA_JUMPS_MAX 16

struct coroutine;
struct lua_function;

/* A tail call whose callee has not been entered yet. */
struct lua_tail {
	u64 thread;
	u32 tid, height;
	char name[LUA_NAME_SIZE];
};

/* Zero it, then set the first four. */
struct lua_calls {
	struct stream *stream;
	struct lua_pattern *patterns;
	size_t nr_patterns;
	bool sees_ends; /* as lua_plan_sees_ends() says */

	struct coroutine *coroutines;
	struct lua_function *functions;
	struct name_ref scope;
	size_t bytes; /* of open calls */
	u32 depth;    /* these two are of the hit in hand */
	const struct hit_stacks *stacks;
	struct lua_tail tails[64]; /* by thread */
	bool told_of_jit;
};

/* Takes a hit, whose thread is inside @depth calls of machine code. @stacks may be NULL. */
int lua_calls_put(struct lua_calls *calls, const struct iotrace_rec_lua *rec, u32 depth,
		  const struct hit_stacks *stacks);

struct lua_whereabouts {
	struct name_ref *function; /* the innermost that is traced, or NULL */
	u32 depth;		   /* how many calls of machine code it is inside */
	u32 inner_depth;	   /* of what is right inside it */
	u64 coroutine;		   /* that the innermost call of either kind is in */
};

/* Takes the stack of an event, and closes the calls that it shows to be over. @depth is as above. */
int lua_calls_locate(struct lua_calls *calls, const struct iotrace_rec_lua *rec, u32 depth,
		     struct lua_whereabouts *where);

/* Hits are missing, so no call that the thread could have ended can be given an end. */
int lua_calls_gap(struct lua_calls *calls, const struct iotrace_rec_gap *gap);
/* Closes what is open in the coroutines that the thread ran last. */
int lua_calls_leave(struct lua_calls *calls, u32 tid, u64 time_ns);
/* Both close every open call. The second also names the functions that were never seen. */
int lua_calls_close(struct lua_calls *calls, u64 time_ns);
int lua_calls_end(struct lua_calls *calls, u64 time_ns);
void lua_calls_deinit(struct lua_calls *calls);

#endif
