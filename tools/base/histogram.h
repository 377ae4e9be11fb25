/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Percentiles within 0.4%, in memory that grows only with the spread of the values, so
 * that every row of a table can have its own. Zeroed, it is empty.
 *
 * The first HISTOGRAM_FEW values are kept as they are. After that each power of two that
 * has a value gets a page of counters. What is allocated or freed changes *@bytes,
 * unless @bytes is NULL.
 */
#ifndef BASE_HISTOGRAM_H
#define BASE_HISTOGRAM_H

#include "base/base.h"
#include "base/hot.h"

#define HISTOGRAM_FEW	128
#define HISTOGRAM_BITS	7
#define HISTOGRAM_SLOTS (1U << HISTOGRAM_BITS)
#define HISTOGRAM_PAGES (64 - HISTOGRAM_BITS + 1)

struct histogram {
	u64 count;
	u64 sum;
	u64 max;
	union {
		u64 *values; /* up to HISTOGRAM_FEW */
		u64 **pages;
	};
};

/* Page 0 has the values below HISTOGRAM_SLOTS, and each of the others a power of two. */
static inline unsigned int histogram_bucket(u64 value)
{
	unsigned int shift = 63 - HISTOGRAM_BITS - __builtin_clzll(value | HISTOGRAM_SLOTS);

	return (shift << HISTOGRAM_BITS) + (value >> shift);
}

/* For histogram_add(), when it may have to allocate. */
int histogram_add_slowly(struct histogram *histogram, u64 value, size_t *bytes);

static inline int histogram_add(struct histogram *histogram, u64 value, size_t *bytes)
{
	unsigned int bucket = histogram_bucket(value);

	if (histogram->count <= HISTOGRAM_FEW || !histogram->pages[bucket >> HISTOGRAM_BITS])
		return histogram_add_slowly(histogram, value, bytes);
	histogram->pages[bucket >> HISTOGRAM_BITS][bucket % HISTOGRAM_SLOTS]++;
	histogram->count++;
	histogram->sum += value;
	if (unlikely(value > histogram->max))
		histogram->max = value;
	return 0;
}

/* As @count calls of histogram_add() that keep no account of bytes. */
int histogram_add_many(struct histogram *histogram, u64 value, u64 count);
/*
 * Adds the @counts of one page, whose values are at most @most. The caller adds their sum, and their
 * maximum. While it has few values, it takes the middle of each bucket for them.
 */
int histogram_add_page(struct histogram *histogram, unsigned int page,
		       const u16 counts[HISTOGRAM_SLOTS], u64 most, size_t *bytes);
/* Gives values and counts from which that makes the same percentiles. *@at begins at 0. */
bool histogram_next(const struct histogram *histogram, size_t *at, u64 *value, u64 *count);
int histogram_merge(struct histogram *histogram, const struct histogram *more, size_t *bytes);
void histogram_deinit(struct histogram *histogram, size_t *bytes);

/* The smallest value that @per_mille of the values do not exceed; 0 if there are none. */
u64 histogram_quantile(const struct histogram *histogram, unsigned int per_mille);
/* How many values are below @bound. Exact if that has at most 8 significant bits. */
u64 histogram_below(const struct histogram *histogram, u64 bound);

#endif
