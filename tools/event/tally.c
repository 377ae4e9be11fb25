// SPDX-License-Identifier: GPL-2.0
#include "event/kinds.h"
#include "event/tally.h"

_Static_assert(IOTRACE_TALLY_BITS == HISTOGRAM_BITS, "a tally's page is a histogram's");

static const struct iotrace_tally_page *tally_pages(const struct iotrace_tally *tally)
{
	return (const void *)(tally + 1);
}

bool tally_is_valid(const struct iotrace_tally *tally, size_t size)
{
	u64 counts[__IOTRACE_TALLY_TIME_COUNT] = { 0 };

	if (size < sizeof(*tally) || !tally->count || tally->io.rec.type != IOTRACE_REC_IO ||
	    tally->io.rec.size != sizeof(struct iotrace_rec_io_origin) ||
	    !record_is_valid(&tally->io.rec) || !io_has_origin(&tally->io) ||
	    tally->nr_pages > (size - sizeof(*tally)) / sizeof(struct iotrace_tally_page))
		return false;
	for (size_t i = 0; i < tally->nr_pages; i++) {
		const struct iotrace_tally_page *page = &tally_pages(tally)[i];
		u32 count = 0;

		if (page->time >= ARRAY_SIZE(counts) || page->power >= IOTRACE_TALLY_POWERS)
			return false;
		for (size_t bucket = 0; bucket < IOTRACE_TALLY_BUCKETS; bucket++)
			count += page->buckets[bucket];
		counts[page->time] += count;
	}
	for (size_t time = 0; time < ARRAY_SIZE(counts); time++)
		if (counts[time] != tally->count)
			return false;
	return true;
}

int tally_add_times(const struct iotrace_tally *tally, enum iotrace_tally_time time,
		    struct histogram *histogram, size_t *bytes)
{
	const struct iotrace_tally_sum *sum = &tally->times[time];
	int err = 0;

	for (size_t i = 0; i < tally->nr_pages && !err; i++) {
		const struct iotrace_tally_page *page = &tally_pages(tally)[i];

		if (page->time == time)
			err = histogram_add_page(histogram, page->power, page->buckets, sum->max_ns,
						 bytes);
	}
	histogram->sum += sum->sum_ns;
	histogram->max = max_u64(histogram->max, sum->max_ns);
	return err;
}
