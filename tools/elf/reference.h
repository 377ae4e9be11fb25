/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows references between entries of DWARF, in a worker. Where one leads to the supplementary
 * file of DWARF 5, libdw takes the entry at that offset in the wrong file.
 */
#ifndef ELF_REFERENCE_H
#define ELF_REFERENCE_H

#include <elfutils/libdw.h>
#include <stdbool.h>

/* The most references that lead from an entry to its attribute. */
enum {
	REFERENCES_MAX = 16,
};

/* In place of dwarf_formref_die(). False if it leads nowhere. */
bool reference_follow(const Dwarf_Attribute *attribute, Dwarf_Die *result);
/* In place of dwarf_attr_integrate(), but it does not look in a unit's skeleton. */
bool reference_inherit(const Dwarf_Die *die, unsigned int name, Dwarf_Attribute *result);

#endif
