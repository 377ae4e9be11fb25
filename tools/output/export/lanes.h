/* SPDX-License-Identifier: GPL-2.0 */
/* Lays spans of time out in as few lanes as keep them from overlapping. Zeroed, it is empty. */
#ifndef OUTPUT_EXPORT_LANES_H
#define OUTPUT_EXPORT_LANES_H

#include "base/array.h"

struct lane {
	u64 end_ns;
	u32 number; /* from 0, in the order in which they were opened */
};

struct lanes {
	struct lane *items; /* by end_ns; the user frees them */
	size_t count;
};

/*
 * Spans come in the order of their ends. Each takes the lane that became free last, which
 * leaves the others for longer spans. Returns false if none is free, and none may be opened.
 */
static inline bool lanes_take(struct lanes *lanes, u64 start_ns, u64 end_ns, bool may_open,
			      u32 *number)
{
	size_t at = array_rank(lanes->items, lanes->count, sizeof(struct lane), start_ns);
	struct lane lane = { .end_ns = end_ns, .number = lanes->count };

	if (lanes->count)
		lane.end_ns = max_u64(end_ns, lanes->items[lanes->count - 1].end_ns);
	if (at) {
		lane.number = lanes->items[at - 1].number;
		memmove(lanes->items + at - 1, lanes->items + at,
			(lanes->count - at) * sizeof(lane));
		lanes->items[lanes->count - 1] = lane;
	}
	*number = lane.number;
	return at || (may_open && !array_add(&lanes->items, &lanes->count, &lane, sizeof(lane)));
}

#endif
