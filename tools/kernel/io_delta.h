/* SPDX-License-Identifier: GPL-2.0 */
/* Makes IO records of one buffer's IO_DELTA records. Zeroed, it is ready for the first. */
#ifndef KERNEL_IO_DELTA_H
#define KERNEL_IO_DELTA_H

#include "base/hot.h"
#include "event/record.h"

#define IO_DELTA_BIT(member)                                                                   \
	(1U << (offsetof(struct iotrace_rec_io_origin, member) - sizeof(struct iotrace_rec)) / \
		       sizeof(u64))

/* The first three words, which nearly every record has. */
#define IO_DELTA_BUSY \
	(IO_DELTA_BIT(io.start_ns) | IO_DELTA_BIT(io.issue_ns) | IO_DELTA_BIT(io.sector))
/* An I/O that was valid stays so whatever these become, if its times are in order. */
#define IO_DELTA_FREE                                                                              \
	(IO_DELTA_BUSY | IO_DELTA_BIT(io.bytes) | IO_DELTA_BIT(detail.ticket) |                    \
	 IO_DELTA_BIT(detail.file) | IO_DELTA_BIT(detail.offset) | IO_DELTA_BIT(detail.deferred) | \
	 IO_DELTA_BIT(detail.place))

struct io_delta_bases {
	struct io_delta_base {
		struct iotrace_rec rec;
		u64 words[IOTRACE_DELTA_WORDS];
		bool was_valid; /* and was not held */
	} __attribute__((aligned(16))) items[IOTRACE_DELTA_BASES];
};

/* Returns a valid record that lasts until the next call, or NULL. */
static inline const struct iotrace_rec *io_delta_apply(struct io_delta_bases *bases,
						       const struct iotrace_rec *rec)
{
	const struct iotrace_rec_io_delta *delta = (const void *)rec;
	const char *word = (const char *)delta->words, *end = (const char *)rec + rec->size;
	const size_t busy = 3 * sizeof(u64);
	struct io_delta_base *base;
	u32 left;

	if (unlikely(word > end || delta->base >= IOTRACE_DELTA_BASES ||
		     delta->changed >> IOTRACE_DELTA_WORDS))
		return NULL;
	base = &bases->items[delta->base];
	left = delta->changed;
	if (unlikely(left & ~IO_DELTA_FREE))
		base->was_valid = false;
	if (likely((left & IO_DELTA_BUSY) == IO_DELTA_BUSY && word + busy <= end)) {
		memcpy(base->words, word, busy);
		word += busy;
		left -= IO_DELTA_BUSY;
	}
	for (; left; left &= left - 1, word += sizeof(u64)) {
		if (unlikely(word == end))
			return NULL;
		memcpy(&base->words[__builtin_ctz(left)], word, sizeof(u64));
	}
	base->rec = (struct iotrace_rec){ IOTRACE_REC_IO, sizeof(struct iotrace_rec_io_origin),
					  rec->cpu, rec->time_ns };
	if (likely(base->was_valid))
		return likely(io_times_are_valid((const void *)base)) ? &base->rec : NULL;
	if (!record_is_valid(&base->rec))
		return NULL;
	base->was_valid = !io_origin((const void *)base)->held_ns;
	return &base->rec;
}

#endif
