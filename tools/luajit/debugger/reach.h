/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the live objects of a VM, breadth first, so each has a shortest path from a root. */
#ifndef LUAJIT_DEBUGGER_REACH_H
#define LUAJIT_DEBUGGER_REACH_H

#include "luajit/debugger/dominators.h"
#include "luajit/debugger/object.h"

/* How an object is held. The comments say what reach_node.detail is. */
enum reach_via {
	VIA_ROOT,  /* an index for reach_root_name() */
	VIA_FIELD, /* the key */
	VIA_KEY,
	VIA_METATABLE,
	VIA_ENV,
	VIA_UPVALUE, /* its index */
	VIA_SLOT,    /* its address */
	VIA_PROTO,
	VIA_CONSTANT,
	VIA_TRACE,
	VIA_BUFFER,
};

struct reach_node {
	u64 object;
	u64 detail;
	u32 parent; /* unless it is a root */
	u8 via;
	u8 type;
	bool in_code; /* it is a constant of some prototype */
};

struct reach {
	const struct vm *vm;
	struct reach_node *nodes;
	size_t count;
	u32 **seen; /* for each region of the target, the vertex of any object in each 16 bytes */
	u64 broken; /* references to something that is no object of the right type */
	struct graph graph; /* node i is vertex i + 1 */
	bool has_graph;
	int err;
};

/* Stops early once it finds @goal, which may be 0. Call reach_deinit() in either case. */
int reach_init(struct reach *reach, const struct vm *vm, u64 goal);
/*
 * Also keeps every reference, in reach->graph. Paths lead through a stack or a trace only where
 * there is no other, so that they do not depend on what happens to be running.
 */
int reach_init_graph(struct reach *reach, const struct vm *vm);
void reach_deinit(struct reach *reach);

/* NULL if the object is not live. */
const struct reach_node *reach_find(const struct reach *reach, u64 object);
/* Warns, through the target's notes, if some references led nowhere. */
int reach_note_broken(const struct reach *reach);
/* Stores the message for an object that is not live, and returns the failure. */
int reach_fail_garbage(u64 object);

struct lua_text reach_root_name(u64 detail);
const char *reach_via_name(enum reach_via via);

#endif
