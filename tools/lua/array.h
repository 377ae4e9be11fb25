/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LUA_ARRAY_H
#define LUA_ARRAY_H

#include <stdlib.h>

#include "util/base.h"

/*
 * Makes room for one more in an array of @count items, whose capacity is the next power of
 * two. @items points to the array's pointer. Returns false if there is no memory.
 */
static inline bool array_make_room(void *items, size_t count, size_t item_size)
{
	void *grown;

	if (count & (count - 1))
		return true;
	grown = reallocarray(*(void **)items, count ? 2 * count : 1, item_size);
	if (grown)
		*(void **)items = grown;
	return grown;
}

#endif
