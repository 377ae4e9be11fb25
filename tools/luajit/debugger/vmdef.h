/* SPDX-License-Identifier: GPL-2.0 */
/* The names that a build of LuaJIT gives to its own numbers, from its jit/vmdef.lua. */
#ifndef LUAJIT_DEBUGGER_VMDEF_H
#define LUAJIT_DEBUGGER_VMDEF_H

#include "luajit/debugger/vm.h"

enum vmdef_list {
	VMDEF_BYTECODES,
	VMDEF_IR_OPS,
	VMDEF_IR_MATH,
	VMDEF_IR_FIELDS,
	VMDEF_IR_CALLS,
	VMDEF_BUILTINS,
	VMDEF_LISTS,
};

/* Zeroed, it is empty. */
struct vmdef {
	struct strings lists[VMDEF_LISTS];
};

/* Looks near the VM's program and along its package.path. Stays empty if no file fits the VM. */
void vmdef_init(struct vmdef *vmdef, const struct vm *vm);
void vmdef_deinit(struct vmdef *vmdef);

/* Returns NULL if the name is not known. */
const char *vmdef_name(const struct vmdef *vmdef, enum vmdef_list list, unsigned int number);

#endif
