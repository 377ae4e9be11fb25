/* SPDX-License-Identifier: GPL-2.0 */
/* The symbols of the programs and libraries in a target, at their addresses there. */
#ifndef LUAJIT_DEBUGGER_EXPORTS_H
#define LUAJIT_DEBUGGER_EXPORTS_H

#include "luajit/debugger/target.h"

struct exports;

/*
 * Leaves out files that are gone, changed or damaged. Returns NULL if there is no memory.
 * @target must outlive the result.
 */
struct exports *exports_create(struct target *target);
void exports_destroy(struct exports *exports);

/* Returns 0 if there is no such symbol. */
u64 exports_find(struct exports *exports, const char *name);
/* The symbol that starts at @address, or NULL. */
const char *exports_name(struct exports *exports, u64 address);
/* Writes FILE+OFFSET, or only the address if it is in no file. */
void exports_place(struct exports *exports, u64 address, char *text, size_t size);

#endif
