// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "analysis/coverage.h"

/* Joins the older half in pairs. */
static void coverage_make_room(struct coverage *coverage)
{
	const size_t half = COVERAGE_STRETCHES / 2;
	struct stretch *all = coverage->stretches;

	for (size_t i = 0; i < half; i += 2)
		all[i / 2] = (struct stretch){ all[i].from_ns, all[i + 1].to_ns,
					       all[i].covered_ns + all[i + 1].covered_ns };
	memmove(all + half / 2, all + half, half * sizeof(*all));
	coverage->count -= half / 2;
}

/* Takes out all that lies after @time_ns. */
static void coverage_cut(struct coverage *coverage, u64 time_ns)
{
	for (; coverage->count; coverage->count--) {
		struct stretch *last = &coverage->stretches[coverage->count - 1];
		u64 kept_ns;

		if (last->to_ns <= time_ns)
			return;
		coverage->ns -= last->covered_ns;
		if (last->from_ns >= time_ns)
			continue;
		kept_ns = (__uint128_t)last->covered_ns * (time_ns - last->from_ns) /
			  (last->to_ns - last->from_ns);
		*last = (struct stretch){ last->from_ns, time_ns, kept_ns };
		coverage->ns += kept_ns;
		return;
	}
}

void coverage_add(struct coverage *coverage, u64 length_ns, u64 end_ns)
{
	if (coverage->count)
		end_ns = max_u64(end_ns, coverage->stretches[coverage->count - 1].to_ns);
	length_ns = min_u64(length_ns, end_ns);
	coverage_cut(coverage, end_ns - length_ns);
	if (coverage->count == COVERAGE_STRETCHES)
		coverage_make_room(coverage);
	coverage->stretches[coverage->count++] =
		(struct stretch){ end_ns - length_ns, end_ns, length_ns };
	coverage->ns += length_ns;
}
