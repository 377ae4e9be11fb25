// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/table.h"
#include "luajit/trace/calls.h"
#include "luajit/trace/values.h"

struct lua_function {
	u64 key;
	UT_hash_handle hh;
	struct name_ref name;
	bool wanted;
	char text[];
};

struct lua_call {
	struct lua_call *caller;
	struct lua_function *function;
	struct lua_function *runs; /* in its frame: itself, or what a tail call has led to */
	struct hit_stacks *stacks; /* its own, or NULL */
	/* Only in a frame's innermost call: the hit at which the frame went to C code, or NULL. */
	struct iotrace_rec_lua *jump;
	u32 height;
	u32 depth;	 /* among calls of machine code */
	u32 length;	 /* of the hit, without its padding */
	bool has_jumped; /* to a Lua function, and ends when that does */
	struct record_hit hit[];
};

struct coroutine_key {
	u64 pid, thread;
};

/* Kept only while it has an open call. */
struct coroutine {
	struct coroutine_key key;
	UT_hash_handle hh;
	struct lua_call *top;
	u32 tid;
	u32 request;	   /* a hash of the one that it works for, or 0 */
	u64 shown;	   /* its ID in the stream */
	bool awaits_entry; /* of what the frame of its top call has just jumped to */
};

static bool file_matches(const char *pattern, const char *file)
{
	size_t len = strlen(file), tail = strlen(pattern);

	/* The end of a path will do, from a slash on. */
	return !fnmatch(pattern, file, 0) || (tail <= len && !strcmp(file + len - tail, pattern) &&
					      (tail == len || file[len - tail - 1] == '/'));
}

/* Whether a pattern that gives no name takes the function of a hit, which begins at @line. */
static bool place_is_wanted(struct lua_calls *calls, const struct lua_items *items, u32 line)
{
	const struct iotrace_lua_item *lines = lua_extra(items->rec, IOTRACE_LUA_LINES);
	bool wanted = false;

	for (size_t i = 0; i < calls->nr_patterns; i++) {
		struct lua_pattern *pattern = &calls->patterns[i];

		if (!pattern->name &&
		    (pattern->any_line || pattern->line == line ||
		     (lines && (lines->value & pattern->line_bit))) &&
		    file_matches(pattern->file, items->file))
			wanted = pattern->seen = true;
	}
	return wanted;
}

static bool name_is_wanted(struct lua_calls *calls, const char *file, const char *name)
{
	bool wanted = false;

	for (size_t i = 0; *name && i < calls->nr_patterns; i++) {
		struct lua_pattern *pattern = &calls->patterns[i];

		if (pattern->name && !fnmatch(pattern->name, name, 0) &&
		    file_matches(pattern->file, file))
			wanted = pattern->seen = true;
	}
	return wanted;
}

/* Once a function has been called by a name that is wanted, it stays so. NULL for want of memory. */
static struct lua_function *lua_function(struct lua_calls *calls, const struct lua_items *items,
					 u32 line, const char *name)
{
	char text[LUA_PLACE_SIZE];
	int len = snprintf(text, sizeof(text), "%s:%u", items->file, line);
	u64 key = XXH3_64bits(text, len);
	struct lua_function *function = table_find(calls->functions, key);
	bool wanted = name_is_wanted(calls, items->file, name);

	/* Two functions can begin on one line, and only one of them hold a later line. */
	if (!function || !function->wanted)
		wanted |= (!function || lua_extra(items->rec, IOTRACE_LUA_LINES)) &&
			  place_is_wanted(calls, items, line);
	if (!function && HASH_COUNT(calls->functions) >= LUA_FUNCTIONS_MAX) {
		key = wanted;
		len = snprintf(text, sizeof(text), "[too many functions]");
		function = table_find(calls->functions, key);
	}
	if (function) {
		function->wanted |= wanted;
		return function;
	}
	function = calloc(1, sizeof(*function) + len + 1);
	if (!function)
		return NULL;
	function->key = key;
	function->wanted = wanted;
	function->name.text = memcpy(function->text, text, len);
	if (table_add(calls->functions, function))
		return function;
	free(function);
	return NULL;
}

/* The name that the function of an entry was called by, or "". A tail call tells the next one's. */
static const char *lua_called_as(struct lua_calls *calls, struct lua_items *items, bool is_entry)
{
	const struct iotrace_rec_lua *rec = items->rec;
	const struct iotrace_lua_item *called = lua_extra(rec, IOTRACE_LUA_CALLED);
	struct lua_tail *tail = &calls->tails[rec->tid % ARRAY_SIZE(calls->tails)];
	bool follows = tail->tid == rec->tid && tail->thread == rec->thread &&
		       tail->height == rec->height;

	if (tail->tid == rec->tid)
		tail->tid = 0;
	if (is_entry && follows)
		return tail->name;
	if (rec->event == IOTRACE_LUA_TAIL && called)
		*tail = (struct lua_tail){ rec->thread, rec->tid, rec->height, "" };
	if (called)
		snprintf(is_entry ? items->name : tail->name, LUA_NAME_SIZE, "%.*s", called->length,
			 called->text);
	return is_entry ? items->name : "";
}

static u32 request_of(const struct iotrace_rec_lua *rec)
{
	const struct iotrace_lua_item *request = lua_extra(rec, IOTRACE_LUA_REQUEST);

	return request ? request->count : 0;
}

static struct coroutine *coroutine_find(struct lua_calls *calls, u32 pid, u64 thread)
{
	return table_find(calls->coroutines, ((struct coroutine_key){ pid, thread }));
}

static int lua_hit_put(struct lua_calls *calls, struct record_hit *hit, u8 *end,
		       struct lua_function *function)
{
	int err;

	calls->scope.text = "lua";
	err = stream_use_name(calls->stream, &function->name) ?:
		      stream_use_name(calls->stream, &calls->scope);
	hit->name = function->name.id;
	hit->scope = calls->scope.id;
	record_close(&hit->rec, end);
	return err ?: stream_put(calls->stream, &hit->rec);
}

/* Moves the innermost call to @hit. The coroutine goes with its last, and *@link is then NULL. */
static int coroutine_pop(struct lua_calls *calls, struct coroutine **link, struct record_hit *hit)
{
	struct coroutine *coroutine = *link;
	struct lua_call *call = coroutine->top;
	int err = hit_stacks_name(calls->stream, call->hit, call->stacks);

	memcpy(hit, call->hit, call->length);
	hit_stacks_free(call->stacks, &calls->bytes);
	coroutine->top = call->caller;
	coroutine->awaits_entry = false;
	if (call->jump && call->caller && call->caller->height == call->height) {
		call->caller->jump = call->jump;
	} else if (call->jump) {
		calls->bytes -= call->jump->rec.size;
		free(call->jump);
	}
	calls->bytes -= sizeof(*call) + call->length;
	free(call);
	if (!coroutine->top) {
		table_remove(calls->coroutines, coroutine);
		free(coroutine);
		*link = NULL;
	}
	return err;
}

/* The place and the locals of @call, which has left Lua at @at, with any values in @results. */
static u8 *lua_put_ending(u8 *to, const struct lua_call *call, const struct iotrace_rec_lua *at,
			  const struct iotrace_rec_lua *results)
{
	const struct iotrace_lua_item *frame;
	char place[LUA_PLACE_SIZE];
	struct lua_items items;

	lua_items_init(&items, at);
	frame = lua_items_frame(&items);
	if (frame)
		to = arg_put_text(to, ROLE_RETURN_AT, ARG_WORD, lua_place(&items, frame, place));
	lua_items_init(&items, results);
	lua_items_frame(&items);
	to = lua_put_values(to, &items, ROLE_RESULT);
	return call && call->has_jumped ? to : lua_put_locals(to, at);
}

/* Closes the innermost call. @results, which may be NULL, are those of C code that it jumped to. */
static int coroutine_close(struct lua_calls *calls, struct coroutine **coroutine, u64 time_ns,
			   enum call_end how, const struct iotrace_rec_lua *results)
{
	const struct lua_call *call = (*coroutine)->top;
	struct lua_function *function = call->function;
	union record_space space;
	struct record_hit *hit = (void *)&space;
	u8 *end = (u8 *)hit + call->length;
	int err;

	if (call->jump && (how == CALL_RETURN || how == CALL_TAIL))
		end = lua_put_ending(end, call, call->jump, results ?: call->jump);
	err = coroutine_pop(calls, coroutine, hit);
	hit->rec = RECORD_HEADER(RECORD_CALL, *hit, time_ns);
	hit->end = how;
	return err ?: lua_hit_put(calls, hit, end, function);
}

/*
 * Closes the calls from @height up, whose ends were not seen. Sets *@coroutine to NULL if none is
 * left. C code may have handed its frame to a metamethod, so its caller is not said to be unwound.
 */
static int coroutine_unwind(struct lua_calls *calls, struct coroutine **coroutine, u32 height,
			    u64 time_ns, enum call_end how)
{
	int err = 0;

	while (!err && *coroutine && (*coroutine)->top->height >= height) {
		bool is_tail = (*coroutine)->top->jump && how == CALL_UNWOUND;

		err = coroutine_close(calls, coroutine, time_ns, is_tail ? CALL_TAIL : how, NULL);
	}
	return err;
}

/* Closes the calls from @height up. Finds the coroutine, or its resumer, that has the innermost left. */
static int lua_calls_arrive(struct lua_calls *calls, const struct iotrace_rec_lua *rec, u32 height,
			    struct coroutine **found)
{
	struct coroutine *coroutine = coroutine_find(calls, rec->pid, rec->thread);
	u32 request = coroutine && coroutine->request ? request_of(rec) : 0;
	int err;

	/* A request can end inside a call, and its coroutine or that one's address serve the next. */
	if (request && request != coroutine->request)
		height = 0;
	err = coroutine_unwind(calls, &coroutine, height, rec->rec.time_ns, CALL_UNWOUND);
	if (coroutine)
		coroutine->tid = rec->tid;
	*found = coroutine ?: coroutine_find(calls, rec->pid, rec->resumer);
	return err;
}

static int lua_calls_push(struct lua_calls *calls, const struct iotrace_rec_lua *rec,
			  struct lua_function *function, const struct record_hit *hit,
			  size_t length)
{
	struct coroutine *coroutine = coroutine_find(calls, rec->pid, rec->thread);
	struct lua_call *call = malloc(sizeof(*call) + length);

	if (call && !coroutine) {
		coroutine = calloc(1, sizeof(*coroutine));
		if (coroutine)
			coroutine->key = (struct coroutine_key){ rec->pid, rec->thread };
		if (coroutine && !table_add(calls->coroutines, coroutine)) {
			free(coroutine);
			coroutine = NULL;
		}
	}
	if (!call || !coroutine) {
		free(call);
		return fail_memory();
	}
	*call = (struct lua_call){
		.caller = coroutine->top,
		.function = function,
		.runs = function,
		.height = rec->height,
		.depth = calls->depth,
		.length = length,
	};
	memcpy(call->hit, hit, length);
	coroutine->top = call;
	coroutine->tid = rec->tid;
	coroutine->request = request_of(rec);
	coroutine->shown = lua_coroutine(rec);
	calls->bytes += sizeof(*call) + length;
	call->stacks = calls->stacks ? hit_stacks_copy(calls->stacks, &calls->bytes) : NULL;
	return calls->stacks && !call->stacks ? fail_memory() : 0;
}

static u8 *lua_put_script_place(u8 *to, const struct iotrace_rec_lua *rec)
{
	char request[REQUEST_TEXT_SIZE];
	struct script_place place = lua_script_place(rec, request);

	return script_place_put(to, &place);
}

static int lua_calls_tell_of_jit(struct lua_calls *calls, const struct iotrace_rec_lua *rec)
{
	static const char text[] =
		"LuaJIT's compiler is on: calls that it has compiled are not shown, and a return from compiled code shows as unwound; for every call use luajit -joff, or jit.off()";

	if (calls->told_of_jit || !(rec->flags & IOTRACE_LUA_JIT_ON))
		return 0;
	calls->told_of_jit = true;
	return stream_say(calls->stream, rec->rec.time_ns, text);
}

static int lua_calls_enter(struct lua_calls *calls, struct lua_items *items,
			   struct lua_function *function, struct record_hit *hit)
{
	const struct iotrace_lua_item *caller = lua_items_frame(items);
	struct coroutine *oldest = calls->coroutines;
	char place[LUA_PLACE_SIZE];
	u8 *end = lua_put_script_place(hit_stacks_reserve(hit, calls->stacks), items->rec);
	int err = 0;

	if (caller)
		end = arg_put_text(end, ROLE_CALLER, ARG_WORD, lua_place(items, caller, place));
	end = lua_put_values(end, items, ROLE_ARGUMENT);
	hit->rec.type = RECORD_ENTER;
	if (calls->bytes >= LUA_CALLS_BYTES_MAX)
		err = coroutine_unwind(calls, &oldest, 0, hit->rec.time_ns, CALL_OPEN);
	err = err ?: lua_calls_push(calls, items->rec, function, hit, end - (u8 *)hit);
	err = err ?: hit_stacks_name(calls->stream, hit, calls->stacks);
	return err ?: lua_hit_put(calls, hit, end, function);
}

/* The open call at the height of @rec that came last, or NULL. */
static struct lua_call *lua_calls_top(struct lua_calls *calls, const struct iotrace_rec_lua *rec)
{
	struct coroutine *coroutine = coroutine_find(calls, rec->pid, rec->thread);

	return coroutine && coroutine->top->height == rec->height ? coroutine->top : NULL;
}

/* Ends @call, which is the innermost. With NULL, the entry was not seen, and @hit is the start. */
static int lua_calls_end_one(struct lua_calls *calls, const struct iotrace_rec_lua *rec,
			     struct lua_call *call, struct lua_function *function,
			     struct record_hit *hit)
{
	struct coroutine *coroutine = coroutine_find(calls, rec->pid, rec->thread);
	u8 *end = call ? (u8 *)hit + call->length : lua_put_script_place(hit->args, rec);
	int err = 0;

	end = lua_put_ending(end, call, rec, rec);
	if (call)
		err = coroutine_pop(calls, &coroutine, hit);
	else
		hit->flags = HIT_NO_START;
	hit->rec = rec->rec;
	hit->rec.type = RECORD_CALL;
	hit->end = rec->event == IOTRACE_LUA_TAIL ? CALL_TAIL : CALL_RETURN;
	return err ?: lua_hit_put(calls, hit, end, function);
}

static bool lua_call_ends_long_run(const struct lua_call *top)
{
	const struct lua_call *call = top;

	for (int i = 0; call && i < LUA_JUMPS_MAX; i++)
		call = call->caller;
	return call && call->height == top->height;
}

/* The frame of @top goes on in C code, by the tail call in @rec. */
static int lua_call_leave_lua(struct lua_calls *calls, struct lua_call *top,
			      const struct iotrace_rec_lua *rec)
{
	top->runs = NULL;
	top->jump = malloc(rec->rec.size);
	if (!top->jump)
		return fail_memory();
	memcpy(top->jump, rec, rec->rec.size);
	calls->bytes += rec->rec.size;
	return 0;
}

static int lua_calls_exit(struct lua_calls *calls, const struct iotrace_rec_lua *rec,
			  struct lua_function *function, struct record_hit *hit)
{
	struct lua_call *top = lua_calls_top(calls, rec);
	struct lua_call *own = top && !top->has_jumped ? top : NULL;
	bool goes_on = rec->flags & IOTRACE_LUA_FOLLOWED;
	int err = 0;

	if (top && calls->sees_ends && lua_extra(rec, IOTRACE_LUA_LINK))
		return lua_call_leave_lua(calls, top, rec);
	if (own && goes_on && !lua_call_ends_long_run(own))
		own->has_jumped = true;
	else if (own || function->wanted)
		err = lua_calls_end_one(calls, rec, own, function, hit);
	while (!err && (top = lua_calls_top(calls, rec)) && !goes_on)
		err = lua_calls_end_one(calls, rec, top, top->function, hit);
	if (!err && top)
		coroutine_find(calls, rec->pid, rec->thread)->awaits_entry = true;
	return err;
}

/* An error has ended all above the frame that has caught it. */
static int lua_calls_catch(struct lua_calls *calls, const struct iotrace_rec_lua *rec)
{
	struct coroutine *coroutine = coroutine_find(calls, rec->pid, rec->thread);
	u32 request = request_of(rec);
	int err = 0;

	if (coroutine && request && coroutine->request && request != coroutine->request)
		return coroutine_unwind(calls, &coroutine, 0, rec->rec.time_ns, CALL_UNWOUND);
	while (!err && coroutine && coroutine->top->height > rec->height)
		err = coroutine_close(calls, &coroutine, rec->rec.time_ns, CALL_UNWOUND, NULL);
	return err;
}

/* C code has returned. That ends the calls of its frame, if they have jumped to it. */
static int lua_calls_c_return(struct lua_calls *calls, const struct iotrace_rec_lua *rec)
{
	const struct iotrace_lua_item *link = lua_extra(rec, IOTRACE_LUA_LINK);
	struct coroutine *coroutine;
	int err = lua_calls_arrive(calls, rec, rec->height + 1, &coroutine);
	const struct lua_call *top = lua_calls_top(calls, rec);

	if (err || !top || !top->jump)
		return err;
	/* A coroutine that was never resumed may have left its address to another. */
	if (!link || link->value != lua_extra(top->jump, IOTRACE_LUA_LINK)->value)
		return lua_calls_arrive(calls, rec, rec->height, &coroutine);
	while (!err && coroutine && coroutine->top->height == rec->height)
		err = coroutine_close(calls, &coroutine, rec->rec.time_ns, CALL_RETURN, rec);
	return err;
}

/* Any thread of a process can run any of its coroutines. */
static int lua_calls_forget(struct lua_calls *calls, u32 pid, u64 time_ns)
{
	int err = 0;

	for (struct coroutine *coroutine = calls->coroutines, *next; coroutine && !err;
	     coroutine = next) {
		next = coroutine->hh.next;
		if (coroutine->key.pid == pid)
			err = coroutine_unwind(calls, &coroutine, 0, time_ns, CALL_OPEN);
	}
	return err;
}

int lua_calls_gap(struct lua_calls *calls, const struct iotrace_rec_gap *gap)
{
	return gap->rec.size < sizeof(*gap) ? 0 :
					      lua_calls_forget(calls, gap->pid, gap->rec.time_ns);
}

/* An entry, a return or a tail call of a Lua function. */
static int lua_calls_step(struct lua_calls *calls, const struct iotrace_rec_lua *rec, u32 depth,
			  const struct hit_stacks *stacks)
{
	bool is_entry = rec->event == IOTRACE_LUA_ENTRY || rec->event == IOTRACE_LUA_VARARG_ENTRY;
	const struct iotrace_lua_item *frame;
	struct lua_function *function;
	union record_space space;
	struct record_hit *hit = (void *)&space;
	struct lua_items items;
	struct coroutine *around = coroutine_find(calls, rec->pid, rec->thread);
	bool follows = is_entry && around && around->awaits_entry &&
		       around->top->height == rec->height;
	int err;

	if (around)
		around->awaits_entry = false;
	calls->depth = depth;
	calls->stacks = stacks;
	lua_items_init(&items, rec);
	frame = lua_items_frame(&items);
	if (!frame)
		return stream_put_lost(calls->stream, rec->rec.time_ns, rec->rec.cpu, LOSS_UNREAD, 1) ?:
			       lua_calls_forget(calls, rec->pid, rec->rec.time_ns);
	function = lua_function(calls, &items, frame->first_line,
				lua_called_as(calls, &items, is_entry));
	if (!function)
		return fail_memory();
	if (follows)
		around->top->runs = function;
	err = lua_calls_tell_of_jit(calls, rec) ?:
		      lua_calls_arrive(calls, rec, rec->height + (follows || !is_entry), &around);
	/* Compiled code may have put another function in the frame, by a tail call. */
	if (!err && !is_entry && around && around->top->runs != function)
		err = lua_calls_arrive(calls, rec, rec->height, &around);
	if (err || (is_entry && !function->wanted))
		return err;

	*hit = (struct record_hit){
		.rec = rec->rec,
		.start_ns = rec->rec.time_ns,
		.cgroup = rec->cgroup,
		.pid = rec->pid,
		.tid = rec->tid,
		.depth = min_u64(max_u64(depth, around ? around->top->hit->depth + 1 : 0),
				 UINT16_MAX),
	};
	memcpy(hit->comm, rec->comm, sizeof(hit->comm) - 1);
	return is_entry ? lua_calls_enter(calls, &items, function, hit) :
			  lua_calls_exit(calls, rec, function, hit);
}

int lua_calls_put(struct lua_calls *calls, const struct iotrace_rec_lua *rec, u32 depth,
		  const struct hit_stacks *stacks)
{
	if (rec->event == IOTRACE_LUA_CATCH)
		return lua_calls_catch(calls, rec);
	if (rec->event == IOTRACE_LUA_C_RETURN || rec->event == IOTRACE_LUA_BUILTIN_RETURN)
		return lua_calls_c_return(calls, rec);
	return lua_calls_step(calls, rec, depth, stacks);
}

int lua_calls_locate(struct lua_calls *calls, const struct iotrace_rec_lua *rec, u32 depth,
		     struct lua_whereabouts *where)
{
	struct coroutine *around;
	int err = lua_calls_arrive(calls, rec, rec->height + 1, &around);
	const struct lua_call *top = around ? around->top : NULL;

	*where = (struct lua_whereabouts){ .coroutine = lua_coroutine(rec) };
	if (top)
		*where = (struct lua_whereabouts){ &top->function->name, top->depth,
						   top->hit->depth + 1,
						   depth > top->depth ? where->coroutine :
									around->shown };
	return err;
}

int lua_calls_leave(struct lua_calls *calls, u32 tid, u64 time_ns)
{
	int err = 0;

	for (struct coroutine *coroutine = calls->coroutines, *next; coroutine && !err;
	     coroutine = next) {
		next = coroutine->hh.next;
		if (coroutine->tid == tid)
			err = coroutine_unwind(calls, &coroutine, 0, time_ns, CALL_UNWOUND);
	}
	return err;
}

int lua_calls_close(struct lua_calls *calls, u64 time_ns)
{
	int err = 0;

	while (!err && calls->coroutines)
		err = coroutine_unwind(calls, &(struct coroutine *){ calls->coroutines }, 0,
				       time_ns, CALL_OPEN);
	return err;
}

int lua_calls_end(struct lua_calls *calls, u64 time_ns)
{
	int err = lua_calls_close(calls, time_ns);

	for (size_t i = 0; i < calls->nr_patterns; i++)
		if (!calls->patterns[i].seen)
			say("saw no call of '%s': a NAME must be one that the function is called by, and calls that LuaJIT has compiled are not seen",
			    calls->patterns[i].typed);
	return err;
}

static void coroutine_destroy(struct coroutine *coroutine)
{
	for (struct lua_call *call = coroutine->top, *caller; call; call = caller) {
		caller = call->caller;
		free(call->stacks);
		free(call->jump);
		free(call);
	}
	free(coroutine);
}

void lua_calls_deinit(struct lua_calls *calls)
{
	table_clear(calls->coroutines, coroutine_destroy);
	table_clear(calls->functions, free);
}
