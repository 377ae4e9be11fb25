/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The heaviest of any number of keys, in an array of fixed size. A new key takes the place of the
 * lightest, and inherits its weight as a head start: the Space-Saving algorithm. So a key that has
 * more than one place's share of the whole is sure to be there.
 */
#ifndef ANALYSIS_HEAVY_H
#define ANALYSIS_HEAVY_H

#include "base/base.h"

/* The first member of each item. Zeroed, the place is free. */
struct heavy {
	u64 key;    /* never 0 */
	u64 weight; /* since it took its place, and so never too much */
	u64 head_start;
};

/*
 * Adds @weight to the item for @key. If that is new, the rest of its place is first given to
 * @clear and then zeroed.
 */
void *heavy_add_sized(void *items, size_t count, size_t size, u64 key, u64 weight,
		      void (*clear)(void *item));
/* NULL if there is none. */
const void *heavy_top_sized(const void *items, size_t count, size_t size);

#define heavy_add(items, ...)                                                               \
	((typeof(&(items)[0]))heavy_add_sized(items, ARRAY_SIZE(items), sizeof((items)[0]), \
					      __VA_ARGS__))
#define heavy_top(items) \
	((const typeof((items)[0]) *)heavy_top_sized(items, ARRAY_SIZE(items), sizeof((items)[0])))

#endif
