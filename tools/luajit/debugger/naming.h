/* SPDX-License-Identifier: GPL-2.0 */
/* Gives functions their names. Each source of names is loaded when it is first needed. */
#ifndef LUAJIT_DEBUGGER_NAMING_H
#define LUAJIT_DEBUGGER_NAMING_H

#include "luajit/debugger/exports.h"
#include "luajit/debugger/object.h"
#include "luajit/debugger/opcode.h"

struct library_name;

/* Set vm and exports, and zero the rest. */
struct naming {
	const struct vm *vm;
	struct exports *exports; /* borrowed */
	struct vmdef vmdef;
	struct library_name *libraries;
	struct op ops[UINT8_MAX + 1];
	bool has_vmdef, has_libraries;
};

void naming_deinit(struct naming *naming);

const struct vmdef *naming_vmdef(struct naming *naming);
const struct op *naming_op(struct naming *naming, u8 number);
/* FILE:LINE for a Lua function; otherwise its name, such as io.read. */
struct lua_text naming_function(struct naming *naming, u64 function);
/* The symbol of the machine code at @address, else FILE+OFFSET. */
struct lua_text naming_code(struct naming *naming, u64 address);

#endif
