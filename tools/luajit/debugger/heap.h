/* SPDX-License-Identifier: GPL-2.0 */
/* Goes through every object of a VM, live or not yet collected. */
#ifndef LUAJIT_DEBUGGER_HEAP_H
#define LUAJIT_DEBUGGER_HEAP_H

#include "luajit/debugger/object.h"

typedef void (*heap_visit_fn)(void *context, u64 object, enum lua_type type, u64 size);

/* Fails at a cycle, at a link to something else, or at sizes that cannot be. */
int heap_for_each(const struct vm *vm, heap_visit_fn visit, void *context);

#define HEAP_PARTS 6

struct heap_part {
	const char *name;
	u64 bytes;
};

/* What the collector counts besides objects. */
void heap_parts(const struct vm *vm, struct heap_part parts[HEAP_PARTS]);

/* Stores the message for a heap that is broken at @address, and returns the failure. */
int heap_corrupt(const struct vm *vm, u64 address, const char *what);

#endif
