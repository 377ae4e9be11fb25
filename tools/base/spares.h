/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps small blocks for reuse, where every event needs one for a moment. Zeroed, it is empty. */
#ifndef BASE_SPARES_H
#define BASE_SPARES_H

#include <stdlib.h>

#include "base/hot.h"

#define SPARE_SIZE 240
#define SPARES_MAX 64

struct spares {
	size_t count;
	void *blocks[SPARES_MAX];
};

/* As malloc(). */
static inline void *spares_get(struct spares *spares, size_t size)
{
	if (unlikely(size > SPARE_SIZE))
		return malloc(size);
	return likely(spares->count) ? spares->blocks[--spares->count] : malloc(SPARE_SIZE);
}

/* As free(). Every block from spares_get() is large enough to be a spare. */
static inline void spares_put(struct spares *spares, void *block)
{
	if (likely(spares->count < SPARES_MAX))
		spares->blocks[spares->count++] = block;
	else
		free(block);
}

static inline void spares_deinit(struct spares *spares)
{
	while (spares->count)
		free(spares->blocks[--spares->count]);
}

#endif
