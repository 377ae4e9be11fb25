/* SPDX-License-Identifier: GPL-2.0 */
/* The intermediate code of a trace. */
#ifndef LUAJIT_DEBUGGER_IR_H
#define LUAJIT_DEBUGGER_IR_H

#include "luajit/debugger/naming.h"
#include "luajit/debugger/print.h"

/* Prints the instructions and snapshots as -jdump=+rs does. */
int ir_print(struct printer *print, struct naming *naming, u64 trace);

/* Returns the next object among a trace's constants, or 0. *@ref starts at 0. */
u64 ir_next_object(const struct vm *vm, u64 trace, u32 *ref);

#endif
