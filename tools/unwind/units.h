/* SPDX-License-Identifier: GPL-2.0 */
/* The places in the source that DWARF gives for an address. A unit is read when first needed. */
#ifndef UNWIND_UNITS_H
#define UNWIND_UNITS_H

#include <elfutils/libdw.h>

#include "unwind/answer.h"
#include "unwind/extents.h"

struct unit;

/* Zeroed, it is empty. */
struct units {
	Dwarf *dwarf;
	u64 code_start;		/* the lowest address of any code */
	struct extents extents; /* numbered with the units' offsets */
	struct unit *read;
};

void units_init(struct units *units, Dwarf *dwarf);
void units_deinit(struct units *units);

/* @images has one of each kind, or -1, of which this may open those of split DWARF. */
void units_find_places(struct units *units, const int *images, u64 address, struct answer *answer);

#endif
