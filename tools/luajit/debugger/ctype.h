/* SPDX-License-Identifier: GPL-2.0 */
/* The FFI's objects and their C types. */
#ifndef LUAJIT_DEBUGGER_CTYPE_H
#define LUAJIT_DEBUGGER_CTYPE_H

#include "luajit/debugger/object.h"

struct cdata {
	struct lua_text type;	  /* as C declares it */
	struct lua_text name;	  /* of a function from a library, or empty */
	bool is_type;		  /* a result of ffi.typeof() */
	struct lua_text contents; /* a number, a pointer, or the first bytes in hex */
	const char *kind;	  /* "struct", "pointer" and so on */
	u32 type_id;
	u64 size;    /* of the payload */
	u64 pointer; /* what a pointer or a function points to, else 0 */
};

void cdata_describe(const struct vm *vm, u64 address, struct cdata *cdata);
/* With its header, as the collector counts it. */
u64 cdata_size(const struct vm *vm, u64 address);
/* The memory that holds the types themselves. */
u64 ctypes_size(const struct vm *vm);

#endif
