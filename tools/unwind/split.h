/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The half of a unit that split DWARF keeps in a .dwo or a .dwp file. libdw joins the halves only if
 * it opens the file itself, which a worker cannot. So it reads this half as if that stood alone, and
 * the addresses, which are in the other half, are looked up here.
 */
#ifndef UNWIND_SPLIT_H
#define UNWIND_SPLIT_H

#include <elfutils/libdw.h>

#include "elf/cursor.h"

struct split {
	Elf *elf;
	Dwarf *dwarf;
	Dwarf_Die die;
	Dwarf_Half version;
	u8 offset_size;
	u64 base;			       /* of its ranges */
	struct cursor info, addresses, ranges; /* each at the start of the unit's share */
};

/* The file that @skeleton names, or NULL if the unit is whole. */
const char *split_name(Dwarf_Die *skeleton);

/* NULL unless the image @fd, which may be -1, holds the other half of @skeleton. */
struct split *split_create(Dwarf_Die *skeleton, int fd);
/* Takes NULL. */
void split_destroy(struct split *split);

/* Calls @each with every range of code that @die has. */
void split_each_range(const struct split *split, Dwarf_Die *die,
		      void (*each)(void *data, u64 start, u64 end), void *data);

#endif
