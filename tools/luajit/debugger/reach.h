/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the live objects of a VM, breadth first, so each has a shortest path from a root. */
#ifndef LUAJIT_DEBUGGER_REACH_H
#define LUAJIT_DEBUGGER_REACH_H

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
};

struct reach {
	const struct vm *vm;
	struct reach_node *nodes;
	size_t count;
	u8 **seen;  /* for each region of the target, a bit for every 8 bytes */
	u64 broken; /* references to something that is no object of the right type */
	int err;
};

/* Stops early once it finds @goal, which may be 0. Call reach_deinit() in either case. */
int reach_init(struct reach *reach, const struct vm *vm, u64 goal);
void reach_deinit(struct reach *reach);

struct lua_text reach_root_name(u64 detail);

#endif
