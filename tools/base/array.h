/* SPDX-License-Identifier: GPL-2.0 */
/* Arrays that are a pointer and a count. Zeroed, one is empty. */
#ifndef BASE_ARRAY_H
#define BASE_ARRAY_H

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

/* @items is the address of the array's pointer. The array doubles at each power of two. */
static inline int array_add(void *items, size_t *count, const void *item, size_t size)
{
	char **array = items;

	if (!(*count & (*count - 1))) {
		char *grown = reallocarray(*array, 2 * *count + 1, size);

		if (!grown)
			return fail_memory();
		*array = grown;
	}
	memcpy(*array + *count * size, item, size);
	++*count;
	return 0;
}

static inline void array_sort(void *items, size_t count, size_t size,
			      int (*compare)(const void *, const void *))
{
	if (count)
		qsort(items, count, size, compare);
}

/* Of items that begin with a u64 and are sorted by it, how many begin with at most @key. */
static inline size_t array_rank(const void *items, size_t count, size_t size, u64 key)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (*(const u64 *)((const char *)items + middle * size) <= key)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/* Orders items that begin with a u64. */
static inline int compare_u64(const void *a, const void *b)
{
	return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

#endif
