// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "unwind/extents.h"

struct extent {
	u64 start, end, value;
	u64 reach; /* the furthest end of this and all before it */
};

bool extents_add(struct extents *extents, u64 start, u64 end, u64 value)
{
	const struct extent extent = { start, end, value, end };

	return start >= end ||
	       !array_add(&extents->items, &extents->count, &extent, sizeof(extent));
}

void extents_sort(struct extents *extents)
{
	array_sort(extents->items, extents->count, sizeof(*extents->items), compare_u64);
	for (size_t i = 1; i < extents->count; i++)
		extents->items[i].reach =
			max_u64(extents->items[i].end, extents->items[i - 1].reach);
}

bool extents_find(const struct extents *extents, u64 address, u64 *value)
{
	size_t rank = array_rank(extents->items, extents->count, sizeof(*extents->items), address);
	bool found = false;

	while (rank && extents->items[rank - 1].reach > address) {
		const struct extent *extent = &extents->items[--rank];

		if (extent->end <= address)
			continue;
		*value = found ? max_u64(*value, extent->value) : extent->value;
		found = true;
	}
	return found;
}

void extents_deinit(struct extents *extents)
{
	free(extents->items);
	*extents = (struct extents){ 0 };
}
