/* SPDX-License-Identifier: GPL-2.0 */
/* uthash, set so that want of memory is an error for the caller. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/base.h"

static inline u64 table_mix(u64 hash, const char *bytes, size_t size)
{
	u64 word = 0;

	memcpy(&word, bytes, size);
	return (hash ^ word ^ word >> 32) * 0x9e3779b97f4a7c15ULL;
}

/* Keys are made of numbers, for which multiplying mixes well enough. */
static inline unsigned int table_hash(const void *key, size_t size)
{
	size_t rest = size % sizeof(u64);
	u64 hash = 0;

#pragma GCC unroll 4
	for (size_t at = 0; at < size - rest; at += sizeof(u64))
		hash = table_mix(hash, (const char *)key + at, sizeof(u64));
	return (rest ? table_mix(hash, (const char *)key + size - rest, rest) : hash) >> 32;
}

#define HASH_NONFATAL_OOM	       1
#define HASH_FUNCTION(key, size, hash) ((hash) = table_hash(key, size))
#include <uthash.h>

/* It grows when a chain is this long. At its own 10, a large table misses the cache on each step. */
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 6U

/* An item has the members key and hh. A table is a pointer to its oldest item. */
#define table_find(table, wanted)                                  \
	({                                                         \
		typeof((table)->key) key_ = (wanted);              \
		typeof(*(table)) *found_;                          \
		HASH_FIND(hh, table, &key_, sizeof(key_), found_); \
		found_;                                            \
	})

/* False if there is no memory. */
#define table_add(table, item)                                       \
	({                                                           \
		HASH_ADD(hh, table, key, sizeof((item)->key), item); \
		(item)->hh.tbl != NULL;                              \
	})

/* Finds the item, or adds one that is zeroed but for its key. NULL for want of memory. */
#define table_get(table, sought)                                     \
	({                                                           \
		typeof((table)->key) sought_ = (sought);             \
		typeof(*(table)) *got_ = table_find(table, sought_); \
		if (!got_) {                                         \
			got_ = calloc(1, sizeof(*got_));             \
			if (got_)                                    \
				got_->key = sought_;                 \
			if (got_ && !table_add(table, got_)) {       \
				free(got_);                          \
				got_ = NULL;                         \
			}                                            \
		}                                                    \
		got_;                                                \
	})

/* The assertion tells the analyser what uthash relies on: only the oldest has none before it. */
#define table_remove(table, item)                                           \
	do {                                                                \
		assert((table) && ((item) == (table)) == !(item)->hh.prev); \
		HASH_DEL(table, item);                                      \
	} while (0)

#define table_clear(table, destroy)                   \
	do {                                          \
		typeof(table) item_ = (table), next_; \
		HASH_CLEAR(hh, table);                \
		for (; item_; item_ = next_) {        \
			next_ = item_->hh.next;       \
			destroy(item_);               \
		}                                     \
	} while (0)

#endif
