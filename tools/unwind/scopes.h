/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A unit's functions and inlined calls, by address. The whole unit is read, since a function may be
 * described inside one that does not hold its code, as GCC does with lambdas and OpenMP's bodies.
 */
#ifndef UNWIND_SCOPES_H
#define UNWIND_SCOPES_H

#include <elfutils/libdw.h>

#include "unwind/extents.h"
#include "elf/split.h"

struct scope {
	Dwarf_Die die;
	bool is_inlined;
	size_t outer; /* of an inlined call: the index of the scope that makes it, which is lower */
};

/* Zeroed, it is empty. */
struct scopes {
	struct scope *items;
	size_t count;
	struct extents extents;
};

/* How to read where code is. */
struct code_source {
	u64 start; /* what begins below this was dropped by the linker, and is left out */
	const struct split *split; /* that the entries are from, or NULL */
};

void scopes_init(struct scopes *scopes, Dwarf_Die *unit, const struct code_source *code);
void scopes_deinit(struct scopes *scopes);

/* The innermost that holds @address, or NULL. */
struct scope *scopes_find(const struct scopes *scopes, u64 address);

/* Adds the code of @die to @extents under @value. */
void scope_add_code(Dwarf_Die *die, const struct code_source *code, struct extents *extents,
		    u64 value);

#endif
