/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The live objects of a VM, each with its shape and with what it retains: its own bytes, and
 * those of the objects that can be reached only through it.
 */
#ifndef LUAJIT_DEBUGGER_CENSUS_H
#define LUAJIT_DEBUGGER_CENSUS_H

#include "luajit/debugger/reach.h"
#include "luajit/debugger/shapes.h"

struct census {
	struct reach reach;
	struct shapes shapes;

	/* For each of reach.nodes. */
	u32 *shape_of;
	u64 *retained;
	bool *is_inner; /* another of its shape retains it, as in a list */
};

/* Call census_deinit() in either case. */
int census_init(struct census *census, const struct vm *vm);
void census_deinit(struct census *census);

#endif
