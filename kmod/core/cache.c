// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/sched.h>

#include "core/cache.h"
#include "core/table.h"

size_t iotrace_cache_memory(u32 count, size_t size)
{
	return PAGE_ALIGN(count * (sizeof(u64) + size) +
			  iotrace_table_marks_size(count / IOTRACE_CACHE_WAYS));
}

/* They follow the slots. */
static unsigned long *cache_marks(const struct iotrace_cache *cache)
{
	return iotrace_cache_slot(cache, iotrace_cache_count(cache));
}

int iotrace_cache_init(struct iotrace_cache *cache, u32 count, size_t size)
{
	cache->keys = iotrace_table_alloc(iotrace_cache_memory(count, size));
	if (!cache->keys)
		return -ENOMEM;
	cache->slots = cache->keys + count;
	cache->mask = count / IOTRACE_CACHE_WAYS - 1;
	cache->size = size;
	return 0;
}

void iotrace_cache_deinit(struct iotrace_cache *cache)
{
	vfree(cache->keys);
}

u32 iotrace_cache_next_needed(const struct iotrace_cache *cache, u32 at)
{
	u32 count = iotrace_cache_count(cache);

	for (; at < count; at++) {
		if (!(at % IOTRACE_CACHE_WAYS)) {
			at = IOTRACE_CACHE_WAYS * find_next_bit(cache_marks(cache), cache->mask + 1,
								at / IOTRACE_CACHE_WAYS);
			if (at >= count)
				break;
			cond_resched();
		}
		if (READ_ONCE(cache->keys[at]) &&
		    iotrace_slot_is_needed(iotrace_cache_slot(cache, at)))
			break;
	}
	return at;
}

/* Returns a free place of @key's set, or else the one that is best forgotten; and its key. */
static u32 cache_choose(const struct iotrace_cache *cache, u64 key, u64 *old)
{
	u32 first = iotrace_cache_set(cache, key), chosen = first, at;
	u64 best = 0;

	*old = 0;
	for (at = first; at < first + IOTRACE_CACHE_WAYS; at++)
		if (!READ_ONCE(cache->keys[at]))
			return at;
	for (at = first; at < first + IOTRACE_CACHE_WAYS; at++) {
		const struct iotrace_slot *slot = iotrace_cache_slot(cache, at);
		u32 use = READ_ONCE(slot->use);
		u64 score = (u64) !(use & 1) << 32 | (iotrace_cache_stamp(true) - use);

		if (score > best && !(READ_ONCE(slot->sequence) & 1)) {
			best = score;
			chosen = at;
		}
	}
	*old = READ_ONCE(cache->keys[chosen]);
	return chosen;
}

int iotrace_cache_lock(struct iotrace_cache *cache, u64 key, bool *is_new)
{
	unsigned int tries;

	for (tries = 0; tries < IOTRACE_CACHE_TRIES; tries++, cpu_relax()) {
		int found = iotrace_cache_find(cache, key);
		u64 old = key;
		u32 at = found >= 0 ? found : cache_choose(cache, key, &old);
		struct iotrace_slot *slot = iotrace_cache_slot(cache, at);
		u32 sequence = READ_ONCE(slot->sequence) & ~1U;

		if (cmpxchg(&slot->sequence, sequence, sequence + 1) != sequence)
			continue;
		/* Another CPU may have taken the place since it was chosen. */
		if (READ_ONCE(cache->keys[at]) != old) {
			iotrace_cache_unlock_unchanged(cache, at);
			continue;
		}
		*is_new = old != key;
		if (*is_new && old && iotrace_slot_is_needed(slot))
			WRITE_ONCE(cache->forgot, true);
		if (!old)
			iotrace_table_mark(cache_marks(cache), at / IOTRACE_CACHE_WAYS);
		WRITE_ONCE(cache->keys[at], key);
		return at;
	}
	WRITE_ONCE(cache->forgot, true);
	return -1;
}
