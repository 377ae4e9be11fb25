/* SPDX-License-Identifier: GPL-2.0 */
/* The locations in a split unit, which libdw cannot read without its addresses. See split.h. */
#ifndef ELF_SPLIT_LOCATIONS_H
#define ELF_SPLIT_LOCATIONS_H

#include "elf/split.h"

#define LOCATION_OPS_MAX 64

/* Zero it, then set the first two. */
struct location_list {
	const struct split *split; /* or NULL, for a unit that is whole */
	Dwarf_Attribute attribute;

	/* The present entry. One that is in no list lasts from 0 to UINT64_MAX. */
	Dwarf_Addr start, end;
	Dwarf_Op *ops;
	size_t count;

	ptrdiff_t next;
	Dwarf_Addr base;
	struct cursor entries;
	Dwarf_Op space[LOCATION_OPS_MAX];
};

/*
 * False after the last. An index of an address comes as DW_OP_addr. In a split unit, an expression
 * ends with an operation of 0 where it has one that is not known here.
 */
bool location_list_next(struct location_list *list);
/* The bytes of @op, which is a DW_OP_implicit_value of the present entry. */
bool location_list_value(struct location_list *list, const Dwarf_Op *op, Dwarf_Block *block);

#endif
