/* SPDX-License-Identifier: GPL-2.0 */
/* The kinds of bytecode. Builds number them differently, so what is known of one goes by name. */
#ifndef LUAJIT_DEBUGGER_OPCODE_H
#define LUAJIT_DEBUGGER_OPCODE_H

#include "luajit/debugger/vmdef.h"

enum trait {
	NO_A,
	A_UPVALUE,
	HAS_B,
	NO_D,
	D_JUMP,
	D_SIGNED,
	D_STRING,
	D_NUMBER,
	D_PROTO,
	D_UPVALUE,
	TRAITS,
};

struct op {
	char name[8];
	bool is[TRAITS];
};

struct op op_describe(const struct vm *vm, const struct vmdef *vmdef, u8 number);

#endif
