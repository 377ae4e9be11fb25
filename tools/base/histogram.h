/* SPDX-License-Identifier: GPL-2.0 */
/* Percentiles of any number of values, in fixed memory, within 0.4%. Zeroed, it is empty. */
#ifndef BASE_HISTOGRAM_H
#define BASE_HISTOGRAM_H

#include "base/base.h"

/* Each power of two is split into 2^HISTOGRAM_BITS buckets. */
#define HISTOGRAM_BITS 7

struct histogram {
	u64 count;
	u64 max;
	u64 buckets[(64 - HISTOGRAM_BITS + 1) << HISTOGRAM_BITS];
};

static inline void histogram_add(struct histogram *histogram, u64 value)
{
	unsigned int shift = 63 - HISTOGRAM_BITS - __builtin_clzll(value | 1U << HISTOGRAM_BITS);

	histogram->buckets[(shift << HISTOGRAM_BITS) + (value >> shift)]++;
	histogram->count++;
	histogram->max = max_u64(histogram->max, value);
}

/* The smallest value that @percent of the values do not exceed; 0 if there are none. */
u64 histogram_percentile(const struct histogram *histogram, unsigned int percent);

#endif
