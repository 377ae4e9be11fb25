/* SPDX-License-Identifier: GPL-2.0 */
/* A file with the shapes of a heap, and their figures for one moment. */
#ifndef LUAJIT_DEBUGGER_SNAPSHOT_H
#define LUAJIT_DEBUGGER_SNAPSHOT_H

#include "luajit/debugger/shapes.h"

/* Fails unless @path is free. Ask before pausing anything. */
int heap_snapshot_check(const char *path);
int heap_snapshot_write(const struct shapes *shapes, const char *path);
/* Adds the file's figures to those that @shapes has for @moment. */
int heap_snapshot_read(struct shapes *shapes, enum moment moment, const char *path);

#endif
