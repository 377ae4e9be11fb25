// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "analysis/heavy.h"

static u64 heavy_rank(const struct heavy *item)
{
	return item->weight + item->head_start;
}

void *heavy_add_sized(void *items, size_t count, size_t size, u64 key, u64 weight,
		      void (*clear)(void *item))
{
	struct heavy *lightest = items;
	u64 head_start;

	for (size_t i = 0; i < count; i++) {
		struct heavy *item = (void *)((char *)items + i * size);

		if (item->key == key) {
			item->weight += weight;
			return item;
		}
		if (!item->key || heavy_rank(item) < heavy_rank(lightest))
			lightest = item;
		if (!item->key)
			break;
	}
	head_start = heavy_rank(lightest);
	clear(lightest);
	memset(lightest, 0, size);
	*lightest = (struct heavy){ key, weight, head_start };
	return lightest;
}

const void *heavy_top_sized(const void *items, size_t count, size_t size)
{
	const struct heavy *top = items;

	for (size_t i = 1; i < count; i++) {
		const struct heavy *item = (const void *)((const char *)items + i * size);

		if (item->weight > top->weight)
			top = item;
	}
	return top->key ? top : NULL;
}
