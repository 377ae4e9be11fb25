/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The requests in flight: a table of fixed size, keyed by pointer, that takes
 * no lock and allocates nothing.
 *
 * Only one CPU at a time may use a given key and its entry. The block layer sees
 * to that, as it hands a request from its submitter to its completer. The exception
 * is a bio in pieces, which any CPU counts; the one that counts the last has the entry.
 *
 * An entry has its cache lines to itself, and a key that comes back gets the entry that
 * it had. Requests are reused, so what keys share is seldom written.
 */
#ifndef IOTRACE_BLOCK_INFLIGHT_H
#define IOTRACE_BLOCK_INFLIGHT_H

#include <linux/atomic.h>
#include <linux/cache.h>
#include <linux/hash.h>
#include <linux/iotrace_record.h>
#include <linux/string.h>

#include "core/words.h"

#define IOTRACE_INFLIGHT_WAYS 7 /* the hints and the spill count fill a cache line */

/* A pointer's low bits say what it is a key for. */
enum iotrace_key_kind {
	IOTRACE_KEY_REQUEST, /* a request, or the bio for which one was made */
	IOTRACE_KEY_STACKED, /* a bio for a device without requests */
	IOTRACE_KEY_PLAIN,   /* the bio of a plain I/O */
};

enum iotrace_plain_stage {
	IOTRACE_PLAIN_NOT,
	IOTRACE_PLAIN_QUEUED, /* it has no request yet, and its start is that of its bio */
	IOTRACE_PLAIN_STARTED,
	IOTRACE_PLAIN_ISSUED,
};

static inline const void *iotrace_key(const void *pointer, enum iotrace_key_kind kind)
{
	return pointer + kind;
}

struct iotrace_inflight_entry {
	unsigned long key; /* 0 when free; whoever sets it holds the entry */
	union {
		u32 done;	      /* of a request: bytes that have been completed */
		atomic_t pieces_done; /* likewise, of a bio whose pieces are in several requests */
	};
	u32 link;	  /* of a bio with by_kprobe: its place in a chain */
	u8 passed;	  /* full sets between the key's own and this */
	u8 filter_result; /* enum iotrace_filter_result on the owner */
	bool has_extent;  /* it has been issued, or has failed before that */
	bool empty;	  /* a write that only carries a flush, and gets no row */
	bool is_clone;
	bool by_kprobe;	 /* a stacked device's bio, whose end only a kprobe will see */
	bool has_failed; /* its driver says so, though the block layer may not */
	bool listed;	 /* it is an I/O, and filled in: a listing may read it */

	/* Only of a plain I/O. */
	u64 self; /* the serial number of the struct iotrace_self that its owner was copied from */
	u32 opf;
	u8 stage;

	/* The record to be, so that the end only copies it. A claim clears no further than io. */
	struct iotrace_rec_io io;
	struct iotrace_detail detail;
	struct iotrace_origin origin;
	u64 list;  /* of its parts, or 0 */
	u32 owner; /* the row's */
	union {
		u32 sleeps;   /* of a plain I/O: how often its owner had slept when it was queued */
		u32 sequence; /* of a stacked device's I/O: that of the disk */
	};
} __aligned(64);

static_assert(sizeof(struct iotrace_inflight_entry) % 64 == 0);

/* The eight bytes of its record from @member on, which begins a word. */
#define iotrace_inflight_word(entry, member)                                 \
	({                                                                   \
		enum {                                                       \
			at = offsetof(struct iotrace_inflight_entry, member) \
		};                                                           \
		BUILD_BUG_ON(at % sizeof(u64));                              \
		((const u64 *)(entry))[at / sizeof(u64)];                    \
	})

struct iotrace_inflight_set {
	unsigned long hints[IOTRACE_INFLIGHT_WAYS]; /* each entry's last key; its holder writes it */
	atomic_t spilled;			    /* keys that found this set full */
	struct iotrace_inflight_entry entries[IOTRACE_INFLIGHT_WAYS] ____cacheline_aligned;
};

struct iotrace_inflight {
	struct iotrace_inflight_set *sets;
	u32 mask;
};

/* Process context. A table for @requests holds at least that many. */
size_t iotrace_inflight_memory(u32 requests);
int iotrace_inflight_init(struct iotrace_inflight *inflight, u32 requests);
void iotrace_inflight_deinit(struct iotrace_inflight *inflight);

static inline u32 iotrace_inflight_capacity(const struct iotrace_inflight *inflight)
{
	return (inflight->mask + 1) * IOTRACE_INFLIGHT_WAYS;
}

/*
 * Returns the first entry from number *@at on that is taken, and moves *@at there; or NULL. It may
 * change under a caller that is not its user.
 */
struct iotrace_inflight_entry *iotrace_inflight_next(struct iotrace_inflight *inflight, u32 *at);

/* Copies such an entry. False if it is not listed, or passed to another I/O meanwhile. */
bool iotrace_inflight_copy(struct iotrace_inflight_entry *copy,
			   const struct iotrace_inflight_entry *entry);

/* All that follows runs in any context. */

/* @key must not be in the table. NULL means full. */
struct iotrace_inflight_entry *iotrace_inflight_claim(struct iotrace_inflight *inflight,
						      const void *key);

/* The rare halves of the functions below. */
struct iotrace_inflight_entry *iotrace_inflight_find_spilled(struct iotrace_inflight *inflight,
							     const void *key);
void iotrace_inflight_count_spill(struct iotrace_inflight *inflight,
				  struct iotrace_inflight_entry *entry, int delta);

static __always_inline struct iotrace_inflight_set *iotrace_inflight_set(
	const struct iotrace_inflight *inflight, unsigned long key, unsigned int passed)
{
	return &inflight->sets[(hash_long(key, 32) + passed) & inflight->mask];
}

static __always_inline struct iotrace_inflight_entry *iotrace_inflight_search(
	struct iotrace_inflight_set *set, unsigned long key)
{
	struct iotrace_inflight_entry *entry = set->entries;
	unsigned int way;

#pragma GCC unroll 8
	for (way = 0; way < IOTRACE_INFLIGHT_WAYS; way++, entry++)
		if (likely(READ_ONCE(set->hints[way]) == key && READ_ONCE(entry->key) == key))
			return entry;
	return NULL;
}

static __always_inline struct iotrace_inflight_entry *iotrace_inflight_find(
	struct iotrace_inflight *inflight, const void *key)
{
	struct iotrace_inflight_set *set = iotrace_inflight_set(inflight, (unsigned long)key, 0);
	struct iotrace_inflight_entry *entry = iotrace_inflight_search(set, (unsigned long)key);

	if (likely(entry || !atomic_read(&set->spilled)))
		return entry;
	return iotrace_inflight_find_spilled(inflight, key);
}

static __always_inline struct iotrace_inflight_entry *iotrace_inflight_clear(
	struct iotrace_inflight_entry *entry)
{
	iotrace_words_clear((void *)entry + sizeof(entry->key),
			    offsetof(struct iotrace_inflight_entry, detail) - sizeof(entry->key));
	return entry;
}

/*
 * Claims the entry that @ptr had last, as it was left; or returns NULL. Every claim tries this first,
 * and every other holder changes the hint, so success shows that @ptr has no other entry.
 */
static __always_inline struct iotrace_inflight_entry *iotrace_inflight_retake(
	struct iotrace_inflight *inflight, const void *ptr)
{
	unsigned long key = (unsigned long)ptr;
	struct iotrace_inflight_set *set = iotrace_inflight_set(inflight, key, 0);
	struct iotrace_inflight_entry *entry = set->entries;
	unsigned int way;

	for (way = 0; way < IOTRACE_INFLIGHT_WAYS; way++, entry++) {
		if (unlikely(READ_ONCE(set->hints[way]) != key || cmpxchg(&entry->key, 0, key)))
			continue;
		if (likely(READ_ONCE(set->hints[way]) == key))
			return entry;
		/* Another key came and went between the two looks. */
		WRITE_ONCE(set->hints[way], 0);
		/* As in iotrace_inflight_release(). */
		smp_store_release(&entry->key, 0);
	}
	return NULL;
}

/* The same, and clears it. */
static __always_inline struct iotrace_inflight_entry *iotrace_inflight_reclaim(
	struct iotrace_inflight *inflight, const void *ptr)
{
	struct iotrace_inflight_entry *entry = iotrace_inflight_retake(inflight, ptr);

	return likely(entry) ? iotrace_inflight_clear(entry) : NULL;
}

static __always_inline void iotrace_inflight_release(struct iotrace_inflight *inflight,
						     struct iotrace_inflight_entry *entry)
{
	WRITE_ONCE(entry->listed, false);
	if (unlikely(entry->passed))
		iotrace_inflight_count_spill(inflight, entry, -1);
	/* Pairs with the cmpxchg of the next claim: we have finished with the entry and its hint. */
	smp_store_release(&entry->key, 0);
}

#endif
