/* SPDX-License-Identifier: GPL-2.0 */
/* Ranges of addresses, which may overlap, each with a number. */
#ifndef UNWIND_EXTENTS_H
#define UNWIND_EXTENTS_H

#include "base/base.h"

struct extent;

/* Zeroed, it is empty. */
struct extents {
	struct extent *items;
	size_t count;
};

/* False for want of memory. An empty range is left out. */
bool extents_add(struct extents *extents, u64 start, u64 end, u64 value);
/* Call between the last addition and the first search. */
void extents_sort(struct extents *extents);
/* Of the ranges that hold @address, gives the highest number. */
bool extents_find(const struct extents *extents, u64 address, u64 *value);
void extents_deinit(struct extents *extents);

#endif
