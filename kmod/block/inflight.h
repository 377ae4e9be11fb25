/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The requests in flight: a table of fixed size, keyed by pointer, that takes
 * no lock and allocates nothing.
 *
 * Only one CPU at a time may use a given key and its slot. The block layer sees
 * to that, as it hands a request from its submitter to its completer.
 *
 * A slot has its cache lines to itself, and a key that comes back gets the slot that
 * it had. Requests are reused, so what keys share is seldom written.
 */
#ifndef IOTRACE_BLOCK_INFLIGHT_H
#define IOTRACE_BLOCK_INFLIGHT_H

#include <linux/atomic.h>
#include <linux/hash.h>
#include <linux/iotrace_record.h>
#include <linux/string.h>

#define IOTRACE_FLIGHT_WAYS 7 /* the hints and the spill count fill a cache line */

/* A pointer's low bits say what it is a key for. */
enum iotrace_key_kind {
	IOTRACE_KEY_REQUEST, /* a request, or the bio for which one was made */
	IOTRACE_KEY_STACKED, /* a bio for a device without requests */
	IOTRACE_KEY_DIRECT,  /* a task, or a bio, in direct I/O */
};

static inline const void *iotrace_key(const void *pointer, enum iotrace_key_kind kind)
{
	return pointer + kind;
}

struct iotrace_slot {
	unsigned long key; /* 0 when free; whoever sets it holds the slot */
	union {
		u32 done; /* of a request: bytes that have been completed */
		u32 link; /* of a bio with by_kprobe: its place in a chain */
	};
	u8 passed;	 /* full sets between the key's own and this */
	u8 verdict;	 /* enum iotrace_verdict on the owner */
	bool has_extent; /* it has been issued, or has failed before that */
	bool empty;	 /* a write that only carries a flush, and gets no row */
	bool is_clone;
	bool by_kprobe; /* a stacked device's bio, whose end only a kprobe will see */
	bool listed;	/* it is an I/O, and filled in: a census may read it */

	/* The record to be, so that the end only copies it. A claim does not clear the detail. */
	struct iotrace_rec_io io;
	struct iotrace_detail detail;
};

static_assert(sizeof(struct iotrace_slot) % 64 == 0);

struct iotrace_flight_set {
	unsigned long hints[IOTRACE_FLIGHT_WAYS]; /* each slot's last key; its holder writes it */
	atomic_t spilled;			  /* keys that found this set full */
	struct iotrace_slot slots[IOTRACE_FLIGHT_WAYS] ____cacheline_aligned;
};

struct iotrace_flight {
	struct iotrace_flight_set *sets;
	u32 mask;
};

/* Process context. A table for @requests holds at least that many. */
size_t iotrace_flight_memory(u32 requests);
int iotrace_flight_init(struct iotrace_flight *flight, u32 requests);
void iotrace_flight_deinit(struct iotrace_flight *flight);

static inline u32 iotrace_flight_capacity(const struct iotrace_flight *flight)
{
	return (flight->mask + 1) * IOTRACE_FLIGHT_WAYS;
}

/* Returns slot @index if it is taken. It may change under a caller that is not its user. */
struct iotrace_slot *iotrace_flight_peek(struct iotrace_flight *flight, u32 index);

/* All that follows runs in any context. */

/* @key must not be in the table. NULL means full. */
struct iotrace_slot *iotrace_flight_claim(struct iotrace_flight *flight, const void *key);

/* The rare halves of the functions below. */
struct iotrace_slot *iotrace_flight_find_spilled(struct iotrace_flight *flight, const void *key);
void iotrace_flight_count_spill(struct iotrace_flight *flight, struct iotrace_slot *slot,
				int delta);

static __always_inline struct iotrace_flight_set *iotrace_flight_set(
	const struct iotrace_flight *flight, unsigned long key, unsigned int passed)
{
	return &flight->sets[(hash_long(key, 32) + passed) & flight->mask];
}

static __always_inline struct iotrace_slot *iotrace_flight_search(struct iotrace_flight_set *set,
								  unsigned long key)
{
	struct iotrace_slot *slot = set->slots;
	unsigned int way;

#pragma GCC unroll 8
	for (way = 0; way < IOTRACE_FLIGHT_WAYS; way++, slot++)
		if (likely(READ_ONCE(set->hints[way]) == key && READ_ONCE(slot->key) == key))
			return slot;
	return NULL;
}

static __always_inline struct iotrace_slot *iotrace_flight_find(struct iotrace_flight *flight,
								const void *key)
{
	struct iotrace_flight_set *set = iotrace_flight_set(flight, (unsigned long)key, 0);
	struct iotrace_slot *slot = iotrace_flight_search(set, (unsigned long)key);

	if (likely(slot || !atomic_read(&set->spilled)))
		return slot;
	return iotrace_flight_find_spilled(flight, key);
}

/* The compiler would make a string instruction of memset(), and that is slow to start. */
static __always_inline struct iotrace_slot *iotrace_flight_clear(struct iotrace_slot *slot)
{
	unsigned long *words = (unsigned long *)slot;
	unsigned int i;

#pragma GCC unroll 16
	for (i = 1; i < offsetof(struct iotrace_slot, detail) / sizeof(*words); i++)
		WRITE_ONCE(words[i], 0);
	return slot;
}

/*
 * Claims the slot that @ptr had last, or returns NULL. Every claim tries this first,
 * and every other holder changes the hint, so success shows that @ptr has no other slot.
 */
static __always_inline struct iotrace_slot *iotrace_flight_reclaim(struct iotrace_flight *flight,
								   const void *ptr)
{
	unsigned long key = (unsigned long)ptr;
	struct iotrace_flight_set *set = iotrace_flight_set(flight, key, 0);
	struct iotrace_slot *slot = set->slots;
	unsigned int way;

	for (way = 0; way < IOTRACE_FLIGHT_WAYS; way++, slot++) {
		if (unlikely(READ_ONCE(set->hints[way]) != key || cmpxchg(&slot->key, 0, key)))
			continue;
		if (likely(READ_ONCE(set->hints[way]) == key))
			return iotrace_flight_clear(slot);
		/* Another key came and went between the two looks. */
		WRITE_ONCE(set->hints[way], 0);
		/* As in iotrace_flight_release(). */
		smp_store_release(&slot->key, 0);
	}
	return NULL;
}

static __always_inline void iotrace_flight_release(struct iotrace_flight *flight,
						   struct iotrace_slot *slot)
{
	WRITE_ONCE(slot->listed, false);
	if (unlikely(slot->passed))
		iotrace_flight_count_spill(flight, slot, -1);
	/* Pairs with the cmpxchg of the next claim: we have finished with the slot and its hint. */
	smp_store_release(&slot->key, 0);
}

#endif
