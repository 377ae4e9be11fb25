// SPDX-License-Identifier: GPL-2.0
#include "analysis/sketch.h"
#include "base/array.h"

#define PAGE_BYTES  (SKETCH_SLOTS * sizeof(u64))
#define INDEX_BYTES (SKETCH_PAGES * sizeof(u64 *))

static bool sketch_is_paged(const struct sketch *sketch)
{
	return sketch->count > SKETCH_FEW;
}

/* The room for @count values, which grows by doubling. */
static size_t values_bytes(u64 count)
{
	return count ? sizeof(u64) << (64 - __builtin_clzll((count - 1) | 3)) : 0;
}

static int pages_count(u64 **pages, unsigned int bucket, u64 count, size_t *bytes)
{
	u64 **page = &pages[bucket >> SKETCH_BITS];

	if (!*page) {
		*page = calloc(SKETCH_SLOTS, sizeof(**page));
		if (!*page)
			return fail_memory();
		*bytes += PAGE_BYTES;
	}
	(*page)[bucket % SKETCH_SLOTS] += count;
	return 0;
}

static void pages_destroy(u64 **pages, size_t *bytes)
{
	for (size_t i = 0; i < SKETCH_PAGES; i++) {
		*bytes -= pages[i] ? PAGE_BYTES : 0;
		free(pages[i]);
	}
	*bytes -= INDEX_BYTES;
	free(pages);
}

/* The caller must then raise the count past SKETCH_FEW. */
static int sketch_make_pages(struct sketch *sketch, size_t *bytes)
{
	u64 **pages = calloc(SKETCH_PAGES, sizeof(*pages));
	int err = 0;

	if (!pages)
		return fail_memory();
	*bytes += INDEX_BYTES;
	for (size_t i = 0; i < sketch->count && !err; i++)
		err = pages_count(pages, sketch_bucket(sketch->values[i]), 1, bytes);
	if (err) {
		pages_destroy(pages, bytes);
		return err;
	}
	*bytes -= values_bytes(sketch->count);
	free(sketch->values);
	sketch->pages = pages;
	return 0;
}

static int sketch_keep(struct sketch *sketch, u64 value, size_t *bytes)
{
	size_t had = values_bytes(sketch->count), needs = values_bytes(sketch->count + 1);
	u64 *values = needs > had ? realloc(sketch->values, needs) : sketch->values;

	if (!values)
		return fail_memory();
	*bytes += needs - had;
	values[sketch->count] = value;
	sketch->values = values;
	return 0;
}

int sketch_add_slowly(struct sketch *sketch, u64 value, size_t *bytes)
{
	bool keeps = sketch->count < SKETCH_FEW;
	int err = 0;

	if (keeps)
		err = sketch_keep(sketch, value, bytes);
	else if (!sketch_is_paged(sketch))
		err = sketch_make_pages(sketch, bytes);
	if (err)
		return err;
	sketch->count++;
	sketch->sum += value;
	sketch->max = max_u64(sketch->max, value);
	return keeps ? 0 : pages_count(sketch->pages, sketch_bucket(value), 1, bytes);
}

int sketch_merge(struct sketch *sketch, const struct sketch *more, size_t *bytes)
{
	int err = 0;

	if (!sketch_is_paged(more)) {
		for (size_t i = 0; i < more->count && !err; i++)
			err = sketch_add(sketch, more->values[i], bytes);
		return err;
	}
	err = sketch_is_paged(sketch) ? 0 : sketch_make_pages(sketch, bytes);
	if (err)
		return err;
	sketch->count += more->count;
	sketch->sum += more->sum;
	sketch->max = max_u64(sketch->max, more->max);
	for (unsigned int page = 0; page < SKETCH_PAGES; page++)
		for (unsigned int slot = 0; more->pages[page] && slot < SKETCH_SLOTS && !err;
		     slot++)
			err = pages_count(sketch->pages, page << SKETCH_BITS | slot,
					  more->pages[page][slot], bytes);
	return err;
}

void sketch_deinit(struct sketch *sketch, size_t *bytes)
{
	if (sketch_is_paged(sketch)) {
		pages_destroy(sketch->pages, bytes);
	} else {
		*bytes -= values_bytes(sketch->count);
		free(sketch->values);
	}
	*sketch = (struct sketch){ 0 };
}

static u64 bucket_middle(unsigned int page, unsigned int slot)
{
	return page ? ((u64)(SKETCH_SLOTS + slot) << (page - 1)) + (1ULL << (page - 1)) / 2 : slot;
}

u64 sketch_quantile(const struct sketch *sketch, unsigned int per_mille)
{
	u64 rank = max_u64((sketch->count * per_mille + 999) / 1000, 1), seen = 0;

	if (rank >= sketch->count)
		return sketch->max;
	if (!sketch_is_paged(sketch)) {
		array_sort(sketch->values, sketch->count, sizeof(u64), compare_u64);
		return sketch->values[rank - 1];
	}
	for (unsigned int page = 0; page < SKETCH_PAGES; page++) {
		for (unsigned int slot = 0; sketch->pages[page] && slot < SKETCH_SLOTS; slot++) {
			seen += sketch->pages[page][slot];
			if (seen >= rank)
				return min_u64(bucket_middle(page, slot), sketch->max);
		}
	}
	return sketch->max;
}

u64 sketch_below(const struct sketch *sketch, u64 bound)
{
	unsigned int end = sketch_bucket(bound);
	u64 count = 0;

	if (bound > sketch->max)
		return sketch->count;
	if (!sketch_is_paged(sketch)) {
		for (size_t i = 0; i < sketch->count; i++)
			count += sketch->values[i] < bound;
		return count;
	}
	for (unsigned int first = 0; first < end; first += SKETCH_SLOTS) {
		const u64 *page = sketch->pages[first >> SKETCH_BITS];

		for (unsigned int slot = 0; page && slot < SKETCH_SLOTS && first + slot < end;
		     slot++)
			count += page[slot];
	}
	return count;
}
