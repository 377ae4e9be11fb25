/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Percentiles within 0.8%, in memory that grows only with the spread of the values, so
 * that every row of a table can have its own. Zeroed, it is empty.
 *
 * The first SKETCH_FEW values are kept as they are. After that each power of two that
 * has a value gets a page of counters. What is allocated is added to *@bytes.
 */
#ifndef ANALYSIS_SKETCH_H
#define ANALYSIS_SKETCH_H

#include "base/base.h"

#define SKETCH_FEW   128
#define SKETCH_BITS  6
#define SKETCH_SLOTS (1U << SKETCH_BITS)
#define SKETCH_PAGES (64 - SKETCH_BITS + 1)

struct sketch {
	u64 count;
	u64 sum;
	u64 max;
	union {
		u64 *values; /* up to SKETCH_FEW */
		u64 **pages;
	};
};

/* Page 0 has the values below SKETCH_SLOTS, and each of the others a power of two. */
static inline unsigned int sketch_bucket(u64 value)
{
	unsigned int shift = 63 - SKETCH_BITS - __builtin_clzll(value | SKETCH_SLOTS);

	return (shift << SKETCH_BITS) + (value >> shift);
}

int sketch_add_slowly(struct sketch *sketch, u64 value, size_t *bytes);

static inline int sketch_add(struct sketch *sketch, u64 value, size_t *bytes)
{
	unsigned int bucket = sketch_bucket(value);

	if (sketch->count <= SKETCH_FEW || !sketch->pages[bucket >> SKETCH_BITS])
		return sketch_add_slowly(sketch, value, bytes);
	sketch->pages[bucket >> SKETCH_BITS][bucket % SKETCH_SLOTS]++;
	sketch->count++;
	sketch->sum += value;
	sketch->max = max_u64(sketch->max, value);
	return 0;
}

int sketch_merge(struct sketch *sketch, const struct sketch *more, size_t *bytes);
/* Takes its memory off *@bytes. */
void sketch_deinit(struct sketch *sketch, size_t *bytes);

/* The smallest value that @per_mille of the values do not exceed; 0 if there are none. */
u64 sketch_quantile(const struct sketch *sketch, unsigned int per_mille);
/* How many values are below @bound. Exact if that has at most 7 significant bits. */
u64 sketch_below(const struct sketch *sketch, u64 bound);

#endif
