/* SPDX-License-Identifier: GPL-2.0 */
/* The checksum of a chunk's data. */
#ifndef RECORDING_CHECKSUM_H
#define RECORDING_CHECKSUM_H

#include <xxhash.h>

#include "base/base.h"

/* The same hash, with the processor's widest vectors. Only some builds of xxHash have it. */
XXH64_hash_t XXH3_64bits_dispatch(const void *data, size_t size) __attribute__((__weak__));

static inline u64 checksum(const void *data, size_t size)
{
	return XXH3_64bits_dispatch ? XXH3_64bits_dispatch(data, size) : XXH3_64bits(data, size);
}

#endif
