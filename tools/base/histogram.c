// SPDX-License-Identifier: GPL-2.0
#include "base/histogram.h"

u64 histogram_percentile(const struct histogram *histogram, unsigned int percent)
{
	u64 rank = (histogram->count * percent + 99) / 100, seen = 0;
	size_t bucket, shift;

	if (rank >= histogram->count)
		return histogram->max;
	for (bucket = 0; bucket < ARRAY_SIZE(histogram->buckets) - 1; bucket++) {
		seen += histogram->buckets[bucket];
		if (seen >= rank)
			break;
	}
	shift = max_u64(bucket >> HISTOGRAM_BITS, 1) - 1;
	return min_u64(((bucket - (shift << HISTOGRAM_BITS)) << shift) + (1ULL << shift) / 2,
		       histogram->max);
}
