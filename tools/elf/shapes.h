/* SPDX-License-Identifier: GPL-2.0 */
/* How a type of DWARF's is laid out. Only a worker runs this. */
#ifndef ELF_SHAPES_H
#define ELF_SHAPES_H

#include "elf/abi.h"
#include "elf/dwarf_job.h"

/* Of types inside types. */
#define TYPE_DEPTH_MAX 16

void shape_init(struct shape *shape, Dwarf_Die *type);

/* The type of @die, without typedefs and qualifiers. NULL for void. @to may be @die. */
Dwarf_Die *type_of(Dwarf_Die *die, Dwarf_Die *to);
/* UINT64_MAX if that is not known. */
u64 type_size(Dwarf_Die *type);
bool type_is_pointer(Dwarf_Die *type);
bool type_is_record(Dwarf_Die *type);

/* A member that takes room in each object, or a base class. */
struct member {
	Dwarf_Die type;
	const char *name;
	u64 bit;  /* UINT64_MAX if that or its type is not known */
	u64 bits; /* of a bit field; else 0 */
};

/* False if @die is something else. */
bool member_init(struct member *member, Dwarf_Die *die);

#endif
