/* SPDX-License-Identifier: GPL-2.0 */
/* One run of a command of "iotracectl lua": what it is given, and how it reads its arguments. */
#ifndef LUAJIT_DEBUGGER_QUERY_H
#define LUAJIT_DEBUGGER_QUERY_H

#include "luajit/debugger/naming.h"
#include "luajit/debugger/print.h"

struct shapes;

struct query {
	struct target *target;
	const struct vms *vms;
	const struct vm *vm; /* the chosen one */
	struct naming naming;
	struct printer print;
	char *const *args;
	size_t count;
	u64 limit;	       /* of rows */
	bool is_one_of_many;   /* the command goes through all of nginx's workers */
	struct shapes *shapes; /* summed over those */
	/* Raised by a command that caught the target at a bad moment: how many tries are worthwhile. */
	unsigned int tries;
};

/* An address as it is printed: (GCtab*)0x7f12, 0x7f12, or &symbol. */
struct pointer {
	u64 address;
	enum lua_type type; /* of its cast, or LUA_NIL */
	bool is_slot;	    /* (TValue*) */
};

bool query_is_pointer(const char *word);
bool query_is_path(const char *word);
int query_pointer(struct query *query, const char *word, struct pointer *pointer);
/*
 * The object at an address, or the value in the slot there, or that at the end of a path.
 * *@slot is 0 for an object.
 */
int query_value(struct query *query, const char *word, u64 *value, u64 *slot);
int query_object(struct query *query, const char *word, enum lua_type type, u64 *object);
int query_any_object(struct query *query, const char *word, u64 *object);
/*
 * With NULL or "L", the thread that is running, else the main one. Otherwise the thread at that
 * address, whose VM becomes the chosen one.
 */
int query_thread(struct query *query, const char *word, u64 *thread);

/* Argument @index, or NULL. */
static inline const char *query_arg(const struct query *query, size_t index)
{
	return index < query->count ? query->args[index] : NULL;
}

void query_choose(struct query *query, const struct vm *vm);
/* For a command that will read much: copies the heap, and lets the target run on. */
void query_copy_heap(struct query *query);
/* Returns @err, the result of going through the heap, and asks for another try if it failed. */
int query_heap_result(struct query *query, int err);

/* The commands, in cmd_*.c. Each starts with the target paused. */
int lua_vms(struct query *query);
int lua_vmst(struct query *query);
int lua_main_thread(struct query *query);
int lua_current_thread(struct query *query);
int lua_global_state(struct query *query);
int lua_globtab(struct query *query);
int lua_reg(struct query *query);
int lua_bt(struct query *query);
int lua_threads(struct query *query);
int lua_dumpstack(struct query *query);
int lua_threadpc(struct query *query);
int lua_timers(struct query *query);
int lua_val(struct query *query);
int lua_tabgets(struct query *query);
int lua_uv(struct query *query);
int lua_fenv(struct query *query);
int lua_func(struct query *query);
int lua_proto(struct query *query);
int lua_pc(struct query *query);
int lua_bc(struct query *query);
int lua_trace(struct query *query);
int lua_tracebymcode(struct query *query);
int lua_ir(struct query *query);
int lua_gc(struct query *query);
int lua_gcstat(struct query *query);
int lua_gcpath(struct query *query);
int lua_count_heap(struct query *query);
int lua_retained(struct query *query);
int lua_memory(struct query *query);
int lua_dicts(struct query *query);

/* These come before the first target and after the last, and their query has none. */
int lua_heap_finish(struct query *query);
int lua_snapshot_prepare(struct query *query);
int lua_snapshot_finish(struct query *query);
int lua_diff_prepare(struct query *query);
int lua_diff_finish(struct query *query);

#endif
