/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A shape is a type, and a path from a root with what varies left out: app.sessions[*].user.
 * It has no addresses, so it means the same in another process and at another time.
 */
#ifndef LUAJIT_DEBUGGER_SHAPES_H
#define LUAJIT_DEBUGGER_SHAPES_H

#include "base/table.h"

#define SHAPE_STEP_SIZE 119
/* Past either limit, all that is below a shape becomes one more shape, whose step is SHAPE_REST. */
#define SHAPE_DEPTH_MAX 32
#define SHAPES_MAX	(1 << 16)
#define SHAPE_REST	" -> ..."

/* A set of shapes has figures for two moments, so that it can compare them. */
enum moment {
	MOMENT_NOW,
	MOMENT_BEFORE,
	MOMENTS,
};

struct shape_sum {
	u64 count, bytes;
	u64 retained; /* by its objects one at a time, with no byte counted twice */
};

struct shape {
	struct shape_key {
		struct shape *parent; /* NULL for a root */
		u8 type;	      /* LUA_NIL for the rest, which has objects of any type */
		char step[SHAPE_STEP_SIZE];
	} key;
	u32 index, depth;
	bool repeats; /* the step comes again further down, and those objects are counted here */
	struct shape_sum sums[MOMENTS];

	/* For fold.c. */
	u64 holder; /* of its first object */
	u32 names;  /* of its objects' fields, so far */
	u32 open;   /* its objects among the dominators of the one in hand */

	UT_hash_handle hh;
};

struct heap_sum {
	u64 processes;
	u64 bytes; /* as the collector counts them */
};

/* Zeroed, it is empty. */
struct shapes {
	struct shape **items; /* each after its parent */
	size_t count;
	struct shape *table;
	struct heap_sum heaps[MOMENTS];
};

void shapes_deinit(struct shapes *shapes);

struct shape_key shape_key(struct shape *parent, u8 type, const char *step);
/* Finds or adds the shape, or the rest that stands for it. NULL for want of memory. */
struct shape *shapes_get(struct shapes *shapes, const struct shape_key *key);
/* Adds what @from has for now to what @shapes has for @moment. */
int shapes_merge(struct shapes *shapes, const struct shapes *from, enum moment moment);
/* The count and bytes of all its objects. */
struct shape_sum shapes_total(const struct shapes *shapes, enum moment moment);

struct shape_path {
	char text[(SHAPE_DEPTH_MAX + 1) * (SHAPE_STEP_SIZE + 3)];
};

/* A step that repeats reads (.next)+. */
struct shape_path shape_path(const struct shape *shape);

#endif
