/* SPDX-License-Identifier: GPL-2.0 */
/* Lists bytecode as "luajit -bl" does. */
#ifndef LUAJIT_DEBUGGER_BYTECODE_H
#define LUAJIT_DEBUGGER_BYTECODE_H

#include "luajit/debugger/naming.h"
#include "luajit/debugger/print.h"

/* Prints the bytecodes of @proto from position @first up to @end. */
int bytecode_print(struct printer *print, struct naming *naming, u64 proto, u32 first, u32 end);

/* A string constant in a listing: quoted, and cut at @limit characters. */
struct lua_text listed_string(const struct vm *vm, u64 string, size_t limit);
/* A number in a listing; with @plus, a positive one has its sign. */
struct lua_text listed_number(double number, bool plus);

/* Finds the word @name in @words, which are split by spaces or newlines. Returns its index, or -1. */
int word_index(const char *words, const char *name);
/* Returns word @index, or nothing. */
struct lua_text word_at(const char *words, unsigned int index);

#endif
