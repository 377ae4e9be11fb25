/* SPDX-License-Identifier: GPL-2.0 */
/* How values and places in the code appear in the results of commands. */
#ifndef LUAJIT_DEBUGGER_SHOW_H
#define LUAJIT_DEBUGGER_SHOW_H

#include "luajit/debugger/query.h"

/* A value on one line, after @words; in JSON, an object under @key. Long strings are cut. */
void show_value(struct query *query, const char *key, const char *words, u64 value);
/* The same fields, with no object around them, and with up to @limit bytes of a string. */
void show_value_fields(struct query *query, u64 value, size_t limit);
/* A table's key, as Lua would write it between the brackets. */
void show_key(struct query *query, const char *key, const char *words, u64 value);
/* A record with one value, and the slot that it is in unless that is 0. */
void show_value_record(struct query *query, u64 value, u64 slot);
/* A record with nothing but an object's address. */
void show_address_record(struct query *query, const char *type, const char *cast, u64 address);

/* Begins a record that each worker has one of: the field "pid", unless it is of a core. */
void show_process(struct query *query);

/* FILE:LINE, as the fields "file" and "line". With a @pc of 0, where @proto is defined. */
void show_place(struct query *query, const char *words, u64 proto, u64 pc);
/* A record that says which prototype and line the bytecode at @pc belongs to. */
void show_pc_record(struct query *query, const char *words, u64 proto, u64 pc);
/* The fields of a trace. */
void show_trace_fields(struct query *query, u64 trace);
/* What ends a trace: "loop", "root", "stitch" and so on. */
struct lua_text trace_link_name(const struct vm *vm, u64 trace);

#endif
