/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The half of a unit that split DWARF keeps in a .dwo or a .dwp file. libdw joins the halves only if
 * it opens the file itself, which a worker cannot. So it reads this half as if that stood alone, and
 * the addresses, which are in the other half, are looked up here.
 */
#ifndef ELF_SPLIT_H
#define ELF_SPLIT_H

#include <elfutils/libdw.h>

#include "elf/cursor.h"
#include "elf/split_files.h"

struct split {
	Elf *elf;
	Dwarf *dwarf;
	Dwarf_Die die;
	Dwarf_Half version;
	u8 offset_size;
	u64 base; /* of its ranges */
	/* Each is at the start of the unit's share. */
	struct cursor info, addresses, ranges, locations;
};

/* The file that @skeleton names, or NULL if the unit is whole. */
const char *split_name(Dwarf_Die *skeleton);
/* For one that names a file. */
void split_path_init(struct split_path *path, Dwarf_Die *skeleton);

/* NULL unless the image @fd, which may be -1, holds the other half of @skeleton. */
struct split *split_create(Dwarf_Die *skeleton, int fd);
/* Takes NULL. */
void split_destroy(struct split *split);

/* One that is not there is 0, like that of code which was dropped. */
u64 split_address(const struct split *split, u64 index);
/* The entries that @attribute names in @lists, which are the unit's ranges or its locations. */
struct cursor split_list(const struct split *split, struct cursor lists,
			 Dwarf_Attribute *attribute);

/* Calls @each with every range of code that @die has. @split is NULL for a unit that is whole. */
void split_each_range(const struct split *split, Dwarf_Die *die,
		      void (*each)(void *data, u64 start, u64 end), void *data);

#endif
