// SPDX-License-Identifier: GPL-2.0
#include "base/histogram.h"
#include "base/array.h"

#define PAGE_BYTES  (HISTOGRAM_SLOTS * sizeof(u64))
#define INDEX_BYTES (HISTOGRAM_PAGES * sizeof(u64 *))

static bool histogram_is_paged(const struct histogram *histogram)
{
	return histogram->count > HISTOGRAM_FEW;
}

static void account(size_t *bytes, size_t taken, size_t freed)
{
	if (bytes)
		*bytes += taken - freed;
}

/* The room for @count values, which grows by doubling. */
static size_t values_bytes(u64 count)
{
	return count ? sizeof(u64) << (64 - __builtin_clzll((count - 1) | 3)) : 0;
}

static int pages_count(u64 **pages, unsigned int bucket, u64 count, size_t *bytes)
{
	u64 **page = &pages[bucket >> HISTOGRAM_BITS];

	if (!*page) {
		*page = calloc(HISTOGRAM_SLOTS, sizeof(**page));
		if (!*page)
			return fail_memory();
		account(bytes, PAGE_BYTES, 0);
	}
	(*page)[bucket % HISTOGRAM_SLOTS] += count;
	return 0;
}

static void pages_destroy(u64 **pages, size_t *bytes)
{
	for (size_t i = 0; i < HISTOGRAM_PAGES; i++) {
		account(bytes, 0, pages[i] ? PAGE_BYTES : 0);
		free(pages[i]);
	}
	account(bytes, 0, INDEX_BYTES);
	free(pages);
}

/* The caller must then raise the count past HISTOGRAM_FEW. */
static int histogram_make_pages(struct histogram *histogram, size_t *bytes)
{
	u64 **pages = calloc(HISTOGRAM_PAGES, sizeof(*pages));
	int err = 0;

	if (!pages)
		return fail_memory();
	account(bytes, INDEX_BYTES, 0);
	for (size_t i = 0; i < histogram->count && !err; i++)
		err = pages_count(pages, histogram_bucket(histogram->values[i]), 1, bytes);
	if (err) {
		pages_destroy(pages, bytes);
		return err;
	}
	account(bytes, 0, values_bytes(histogram->count));
	free(histogram->values);
	histogram->pages = pages;
	return 0;
}

static int histogram_keep(struct histogram *histogram, u64 value, size_t *bytes)
{
	size_t had = values_bytes(histogram->count), needs = values_bytes(histogram->count + 1);
	u64 *values = needs > had ? realloc(histogram->values, needs) : histogram->values;

	if (!values)
		return fail_memory();
	account(bytes, needs, had);
	values[histogram->count] = value;
	histogram->values = values;
	return 0;
}

int histogram_add_slowly(struct histogram *histogram, u64 value, size_t *bytes)
{
	bool keeps = histogram->count < HISTOGRAM_FEW;
	int err = 0;

	if (keeps)
		err = histogram_keep(histogram, value, bytes);
	else if (!histogram_is_paged(histogram))
		err = histogram_make_pages(histogram, bytes);
	if (err)
		return err;
	histogram->count++;
	histogram->sum += value;
	histogram->max = max_u64(histogram->max, value);
	return keeps ? 0 : pages_count(histogram->pages, histogram_bucket(value), 1, bytes);
}

int histogram_add_many(struct histogram *histogram, u64 value, u64 count)
{
	int err = 0;

	for (; count && !err && !histogram_is_paged(histogram); count--)
		err = histogram_add(histogram, value, NULL);
	if (err || !count)
		return err;
	histogram->count += count;
	histogram->sum += value * count;
	histogram->max = max_u64(histogram->max, value);
	return pages_count(histogram->pages, histogram_bucket(value), count, NULL);
}

int histogram_merge(struct histogram *histogram, const struct histogram *more, size_t *bytes)
{
	int err = 0;

	if (!histogram_is_paged(more)) {
		for (size_t i = 0; i < more->count && !err; i++)
			err = histogram_add(histogram, more->values[i], bytes);
		return err;
	}
	err = histogram_is_paged(histogram) ? 0 : histogram_make_pages(histogram, bytes);
	if (err)
		return err;
	histogram->count += more->count;
	histogram->sum += more->sum;
	histogram->max = max_u64(histogram->max, more->max);
	for (unsigned int page = 0; page < HISTOGRAM_PAGES; page++)
		for (unsigned int slot = 0; more->pages[page] && slot < HISTOGRAM_SLOTS && !err;
		     slot++)
			err = pages_count(histogram->pages, page << HISTOGRAM_BITS | slot,
					  more->pages[page][slot], bytes);
	return err;
}

void histogram_deinit(struct histogram *histogram, size_t *bytes)
{
	if (histogram_is_paged(histogram)) {
		pages_destroy(histogram->pages, bytes);
	} else {
		account(bytes, 0, values_bytes(histogram->count));
		free(histogram->values);
	}
	*histogram = (struct histogram){ 0 };
}

static u64 bucket_middle(unsigned int page, unsigned int slot)
{
	return page ? ((u64)(HISTOGRAM_SLOTS + slot) << (page - 1)) + (1ULL << (page - 1)) / 2 :
		      slot;
}

int histogram_add_page(struct histogram *histogram, unsigned int page,
		       const u16 counts[HISTOGRAM_SLOTS], u64 most, size_t *bytes)
{
	u64 sum = histogram->sum;
	int err = 0;

	for (unsigned int slot = 0; slot < HISTOGRAM_SLOTS && !err; slot++) {
		u64 left = counts[slot];

		for (; left && !err && !histogram_is_paged(histogram); left--)
			err = histogram_add(histogram, min_u64(bucket_middle(page, slot), most),
					    bytes);
		if (!left || err)
			continue;
		histogram->count += left;
		err = pages_count(histogram->pages, page << HISTOGRAM_BITS | slot, left, bytes);
	}
	histogram->sum = sum;
	return err;
}

bool histogram_next(const struct histogram *histogram, size_t *at, u64 *value, u64 *count)
{
	if (!histogram_is_paged(histogram)) {
		if (*at >= histogram->count)
			return false;
		*value = histogram->values[(*at)++];
		*count = 1;
		return true;
	}
	while (*at < (size_t)HISTOGRAM_PAGES * HISTOGRAM_SLOTS) {
		unsigned int page = *at >> HISTOGRAM_BITS, slot = (*at)++ % HISTOGRAM_SLOTS;

		*value = bucket_middle(page, slot);
		*count = histogram->pages[page] ? histogram->pages[page][slot] : 0;
		if (*count)
			return true;
	}
	return false;
}

u64 histogram_quantile(const struct histogram *histogram, unsigned int per_mille)
{
	u64 rank = max_u64((histogram->count * per_mille + 999) / 1000, 1), seen = 0;

	if (rank >= histogram->count)
		return histogram->max;
	if (!histogram_is_paged(histogram)) {
		array_sort(histogram->values, histogram->count, sizeof(u64), compare_u64);
		return histogram->values[rank - 1];
	}
	for (unsigned int page = 0; page < HISTOGRAM_PAGES; page++) {
		for (unsigned int slot = 0; histogram->pages[page] && slot < HISTOGRAM_SLOTS;
		     slot++) {
			seen += histogram->pages[page][slot];
			if (seen >= rank)
				return min_u64(bucket_middle(page, slot), histogram->max);
		}
	}
	return histogram->max;
}

u64 histogram_below(const struct histogram *histogram, u64 bound)
{
	unsigned int end = histogram_bucket(bound);
	u64 count = 0;

	if (bound > histogram->max)
		return histogram->count;
	if (!histogram_is_paged(histogram)) {
		for (size_t i = 0; i < histogram->count; i++)
			count += histogram->values[i] < bound;
		return count;
	}
	for (unsigned int first = 0; first < end; first += HISTOGRAM_SLOTS) {
		const u64 *page = histogram->pages[first >> HISTOGRAM_BITS];

		for (unsigned int slot = 0; page && slot < HISTOGRAM_SLOTS && first + slot < end;
		     slot++)
			count += page[slot];
	}
	return count;
}
