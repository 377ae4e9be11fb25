/* SPDX-License-Identifier: GPL-2.0 */
/* Random numbers that are the same in every run. Each test is a process, and begins anew. */
#ifndef UNIT_SEEDED_H
#define UNIT_SEEDED_H

#include <xxhash.h>

#include "base/base.h"

static inline u64 seeded(void)
{
	static u64 draws;

	draws++;
	return XXH3_64bits(&draws, sizeof(draws));
}

static inline u64 seeded_below(u64 limit)
{
	return seeded() % limit;
}

/* As often small as large. */
static inline u64 seeded_magnitude(void)
{
	unsigned int shift = seeded_below(64);

	return seeded() >> shift;
}

#endif
