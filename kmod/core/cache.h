/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A table of fixed size that makes room by forgetting, for what one hook leaves to another.
 * Any context but NMI, with interrupts off. Nothing here allocates, or waits without bound.
 *
 * An entry begins with a struct iotrace_slot. Its writer makes the sequence odd, and a reader
 * takes a copy. Whoever gives up on either treats the entry as forgotten.
 */
#ifndef IOTRACE_CORE_CACHE_H
#define IOTRACE_CORE_CACHE_H

#include <linux/atomic.h>
#include <linux/hash.h>
#include <linux/jiffies.h>
#include <linux/string.h>

#define IOTRACE_CACHE_WAYS 8 /* the keys fill a cache line */
/* A writer holds an entry that others may want for only a few stores. */
#define IOTRACE_CACHE_TRIES 256

struct iotrace_slot {
	u32 sequence;
	u32 use; /* a hint: the jiffies of its last use, above a bit for whether it is needed */
};

struct iotrace_cache {
	u64 *keys; /* 0 when free */
	void *slots;
	u32 mask;
	u16 size;
	bool forgot; /* an entry that was needed has had to go; never cleared */
};

/* Process context. @count, a power of two, is how many entries of @size bytes it has. */
size_t iotrace_cache_memory(u32 count, size_t size);
int iotrace_cache_init(struct iotrace_cache *cache, u32 count, size_t size);
void iotrace_cache_deinit(struct iotrace_cache *cache);

static inline u32 iotrace_cache_count(const struct iotrace_cache *cache)
{
	return cache->keys ? (cache->mask + 1) * IOTRACE_CACHE_WAYS : 0;
}

/* Process context. The first place from @at on whose entry is needed; else the count, or more. */
u32 iotrace_cache_next_needed(const struct iotrace_cache *cache, u32 at);

/* Likewise. Moves @at to each such place in turn, from where it is. */
#define iotrace_cache_for_each_needed(cache, at) \
	for (; ((at) = iotrace_cache_next_needed(cache, at)) < iotrace_cache_count(cache); (at)++)

static __always_inline void *iotrace_cache_slot(const struct iotrace_cache *cache, u32 at)
{
	return cache->slots + (size_t)at * cache->size;
}

static __always_inline u32 iotrace_cache_set(const struct iotrace_cache *cache, u64 key)
{
	return (hash_64(key, 32) & cache->mask) * IOTRACE_CACHE_WAYS;
}

/* Returns the place of @key, which is not 0; or -1. */
static __always_inline int iotrace_cache_find(const struct iotrace_cache *cache, u64 key)
{
	u32 first = iotrace_cache_set(cache, key), way;

#pragma GCC unroll 8
	for (way = 0; way < IOTRACE_CACHE_WAYS; way++)
		if (READ_ONCE(cache->keys[first + way]) == key)
			return first + way;
	return -1;
}

/* Copies the entry at @at, and returns its key; or 0. */
static __always_inline u64 iotrace_cache_copy(const struct iotrace_cache *cache, u32 at, void *copy,
					      size_t size)
{
	const struct iotrace_slot *slot = iotrace_cache_slot(cache, at);
	unsigned int tries;

	for (tries = 0; tries < IOTRACE_CACHE_TRIES; tries++) {
		/* Pairs with iotrace_cache_unlock(). */
		u32 sequence = smp_load_acquire(&slot->sequence);
		u64 key = READ_ONCE(cache->keys[at]);

		data_race(memcpy(copy, slot, size)); /* a torn copy is not used */
		/* The copy is made before the sequence is read again. */
		smp_rmb();
		if (likely(!(sequence & 1) && READ_ONCE(slot->sequence) == sequence))
			return key;
		cpu_relax();
	}
	return 0;
}

/* Copies @key's entry, and returns its place; or -1. */
static __always_inline int iotrace_cache_read(const struct iotrace_cache *cache, u64 key,
					      void *copy, size_t size)
{
	int at = iotrace_cache_find(cache, key);

	return at >= 0 && iotrace_cache_copy(cache, at, copy, size) == key ? at : -1;
}

/* What a slot's use would be if it were used now. */
static __always_inline u32 iotrace_cache_stamp(bool needed)
{
	return 2 * (u32)jiffies + needed;
}

/* Entries that are not @needed are the first to go, and then the oldest. */
static __always_inline void iotrace_cache_use(const struct iotrace_cache *cache, u32 at,
					      bool needed)
{
	struct iotrace_slot *slot = iotrace_cache_slot(cache, at);
	u32 use = iotrace_cache_stamp(needed);

	if (READ_ONCE(slot->use) != use)
		WRITE_ONCE(slot->use, use);
}

static inline bool iotrace_slot_is_needed(const struct iotrace_slot *slot)
{
	return READ_ONCE(slot->use) & 1;
}

/*
 * Locks @key's entry, and returns its place; or -1. If it had none, *@is_new is set, and the
 * entry still holds what it was taken from. Either way its slot is left as that was.
 */
int iotrace_cache_lock(struct iotrace_cache *cache, u64 key, bool *is_new);

static __always_inline void iotrace_cache_unlock(struct iotrace_cache *cache, u32 at, bool needed)
{
	struct iotrace_slot *slot = iotrace_cache_slot(cache, at);

	iotrace_cache_use(cache, at, needed);
	/* Pairs with iotrace_cache_copy(), and with the next to lock it. */
	smp_store_release(&slot->sequence, READ_ONCE(slot->sequence) + 1);
}

static inline void iotrace_cache_unlock_unchanged(struct iotrace_cache *cache, u32 at)
{
	struct iotrace_slot *slot = iotrace_cache_slot(cache, at);

	/* As above. */
	smp_store_release(&slot->sequence, READ_ONCE(slot->sequence) - 1);
}

/* As iotrace_cache_lock(), but only an entry that is there. */
static __always_inline int iotrace_cache_lock_known(struct iotrace_cache *cache, u64 key)
{
	int at = iotrace_cache_find(cache, key);
	unsigned int tries;

	for (tries = 0; at >= 0 && tries < IOTRACE_CACHE_TRIES; tries++, cpu_relax()) {
		struct iotrace_slot *slot = iotrace_cache_slot(cache, at);
		u32 sequence = READ_ONCE(slot->sequence) & ~1U;

		if (cmpxchg(&slot->sequence, sequence, sequence + 1) != sequence)
			continue;
		if (likely(READ_ONCE(cache->keys[at]) == key))
			return at;
		iotrace_cache_unlock_unchanged(cache, at);
		break;
	}
	return -1;
}

/* Makes @key's entry a copy of @entry, but for the slot. Returns its place, or -1. */
static __always_inline int iotrace_cache_write(struct iotrace_cache *cache, u64 key,
					       const void *entry, size_t size, bool needed)
{
	const size_t head = sizeof(struct iotrace_slot);
	bool is_new;
	int at = iotrace_cache_lock(cache, key, &is_new);

	if (unlikely(at < 0))
		return at;
	/* A reader that sees this half done does not use its copy. */
	data_race(memcpy(iotrace_cache_slot(cache, at) + head, entry + head, size - head));
	iotrace_cache_unlock(cache, at, needed);
	return at;
}

static __always_inline void iotrace_cache_drop(struct iotrace_cache *cache, u32 at, u64 key)
{
	cmpxchg(&cache->keys[at], key, 0);
}

#endif
