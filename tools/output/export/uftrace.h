/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Between uftrace.c, which turns the stream into items, and uftrace_folder.c, which writes
 * them out. Each group of items becomes one file.
 *
 * uftrace learns the types of values from a pattern for each module, not from the record.
 * So every list of types gets a module of its own, and a function has a symbol in each
 * module that it needs. uftrace joins them again by name.
 */
#ifndef OUTPUT_EXPORT_UFTRACE_H
#define OUTPUT_EXPORT_UFTRACE_H

#include "analysis/calltree.h"
#include "base/sorter.h"
#include "output/export/export.h"

/* Below these, a group is a tid, and its items are records. Above, they are lines. */
#define UFTRACE_NOTES	(1ULL << 32)
#define UFTRACE_SYMBOLS (2ULL << 32) /* plus a module */

#define UFTRACE_MODULES_MAX 256
#define UFTRACE_VALUES_MAX  12
/* A module's addresses are its number plus one, shifted by this, and a symbol's offset. */
#define UFTRACE_MODULE_SHIFT 36
#define UFTRACE_SYMBOL_SIZE  16

/* A record's second word. The depth is filled in as it is written. */
#define UFTRACE_EXIT	      (1U << 0)
#define UFTRACE_HAS_VALUES    (1U << 2)
#define UFTRACE_MAGIC	      (5U << 3)
#define UFTRACE_DEPTH_SHIFT   6
#define UFTRACE_DEPTH_MAX     1023
#define UFTRACE_ADDRESS_SHIFT 16

struct uftrace_module {
	char types[UFTRACE_VALUES_MAX + 1]; /* i for a number, x for hex, s for a string */
	u64 size;			    /* the offset of the next symbol */
};

struct uftrace_data {
	struct sorter sorter;
	struct uftrace_module modules[UFTRACE_MODULES_MAX];
	size_t nr_modules;
};

extern const struct folder_kind uftrace_folder_kind;

/* @tree has every thread that has items. */
int uftrace_folder_write(struct outfile *outfile, struct uftrace_data *data, struct calltree *tree,
			 const struct stream *stream);

#endif
