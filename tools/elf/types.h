/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a type of DWARF's into the parts by which it is shown. Only a worker runs this. */
#ifndef ELF_TYPES_H
#define ELF_TYPES_H

#include "base/table.h"
#include "elf/shapes.h"

struct known_type {
	const void *key; /* its DIE */
	UT_hash_handle hh;
	bool is_described, has_names;
	struct shape shape;
	struct value_type type;
	struct value_part names; /* of an enum */
};

/* Zero it, then set the tables. The worker's end frees it. */
struct types {
	struct signatures *tables;
	struct known_type *known;

	char pending[256]; /* the text before the next part */
	u32 first_part;	   /* of the type in hand */
	unsigned int depth;
	bool is_spoilt; /* it has too many parts, or a table is full */
};

/* NULL for want of memory. */
const struct known_type *types_get(struct types *types, Dwarf_Die *type);

#endif
