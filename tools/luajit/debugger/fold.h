/* SPDX-License-Identifier: GPL-2.0 */
/* Gives each live object of a VM a shape. */
#ifndef LUAJIT_DEBUGGER_FOLD_H
#define LUAJIT_DEBUGGER_FOLD_H

#include "luajit/debugger/reach.h"
#include "luajit/debugger/shapes.h"

/* Fills @shape_of with the index of the shape of each node. It leaves the shapes' sums alone. */
int fold_paths(const struct reach *reach, struct shapes *shapes, u32 *shape_of);

#endif
