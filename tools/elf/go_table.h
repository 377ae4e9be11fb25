/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The table by which Go's runtime walks its own stacks, .gopclntab, as Go 1.16 and later write it.
 * No stripping removes it. Damage makes it say less, and is no failure.
 */
#ifndef ELF_GO_TABLE_H
#define ELF_GO_TABLE_H

#include "elf/cursor.h"
#include "elf/file.h"

/* All but the last are in the order in which the runtime's moduledata lists them. */
enum go_part {
	GO_NAMES,
	GO_UNITS, /* where the names of each package's files are */
	GO_FILES,
	GO_VALUES, /* that change along a function's code */
	GO_FUNCTIONS,
	GO_DATA, /* holds the trees of inlined calls */
	GO_PARTS,
};

/* It has no pointers, so that a copy of its bytes is as good. */
struct go_table {
	size_t size; /* with the bytes */
	u64 text;    /* the address from which those of functions count */
	u64 count;   /* of functions */
	u64 data;    /* the address of GO_DATA */
	u8 step;     /* what every instruction's length is a multiple of */
	bool is_before_1_20;
	bool is_before_1_18; /* it has whole addresses, where later ones have offsets */
	struct {
		size_t at, size;
	} parts[GO_PARTS];
	u8 bytes[];
};

#define GO_OUTERMOST	  (1 << 0)
#define GO_SWITCHES_STACK (1 << 1)
#define GO_ASSEMBLY	  (1 << 2) /* before 1.18, any function may be */

struct go_function {
	u64 address;
	u64 room; /* up to the next function */
	const char *name;
	u8 flags;
	u32 unit;
	u32 depths, files, lines, calls; /* in GO_VALUES, or 0 */
	u32 tree;			 /* in GO_DATA, or UINT32_MAX */
};

bool elf_file_is_go(const struct elf_file *file);

/* NULL if there is none that can be read. The caller frees it. */
struct go_table *go_table_read(const struct elf_file *file);

struct cursor go_table_cursor(const struct go_table *table, enum go_part part, u64 offset);
/* Or NULL. */
const char *go_table_string(const struct go_table *table, enum go_part part, u64 offset);

/* They are in order of address. */
bool go_table_function(const struct go_table *table, u64 index, struct go_function *function);
bool go_table_function_at(const struct go_table *table, u64 address, struct go_function *function);

/* What @values, one of the function's, has at @offset into its code. Negative if nothing. */
int go_function_value(const struct go_table *table, const struct go_function *function, u32 values,
		      u64 offset);
/* Without the padding that follows it. */
u64 go_function_size(const struct go_table *table, const struct go_function *function);

#endif
