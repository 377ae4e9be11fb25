/* SPDX-License-Identifier: GPL-2.0 */
/* Makes IO records of one buffer's IO_DELTA records. Zeroed, it is ready for the first. */
#ifndef KERNEL_IO_DELTA_H
#define KERNEL_IO_DELTA_H

#include "base/hot.h"
#include "event/record.h"

struct io_delta_bases {
	struct io_delta_base {
		struct iotrace_rec rec;
		u64 words[IOTRACE_DELTA_WORDS];
	} items[IOTRACE_DELTA_BASES];
};

/* Returns a record that lasts until the next call, or NULL if @rec is not well formed. */
static inline const struct iotrace_rec *io_delta_apply(struct io_delta_bases *bases,
						       const struct iotrace_rec *rec)
{
	const struct iotrace_rec_io_delta *delta = (const void *)rec;
	const char *word = (const char *)delta->words, *end = (const char *)rec + rec->size;
	struct io_delta_base *base;

	if (unlikely(word > end || delta->base >= IOTRACE_DELTA_BASES ||
		     delta->changed >> IOTRACE_DELTA_WORDS))
		return NULL;
	base = &bases->items[delta->base];
	for (u32 left = delta->changed; left; left &= left - 1, word += sizeof(u64)) {
		if (unlikely(word == end))
			return NULL;
		memcpy(&base->words[__builtin_ctz(left)], word, sizeof(u64));
	}
	base->rec = (struct iotrace_rec){ IOTRACE_REC_IO, sizeof(*base), rec->cpu, rec->time_ns };
	return &base->rec;
}

#endif
