// SPDX-License-Identifier: GPL-2.0
/*
 * A key lives in the set that it hashes to or, if that is full, in one of the
 * next few. Each set that it passes counts it, so a search ends at the first set
 * that has spilled nothing: nearly always the first.
 */
#include <linux/hash.h>
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/string.h>
#include <linux/vmalloc.h>

#include "flight.h"

#define FLIGHT_PROBES 4

static u32 flight_sets(u32 requests)
{
	return roundup_pow_of_two(DIV_ROUND_UP(requests, IOTRACE_FLIGHT_WAYS));
}

size_t iotrace_flight_memory(u32 requests)
{
	return PAGE_ALIGN(flight_sets(requests) * sizeof(struct iotrace_flight_set));
}

int iotrace_flight_init(struct iotrace_flight *flight, u32 requests)
{
	flight->mask = flight_sets(requests) - 1;
	flight->sets = vzalloc(iotrace_flight_memory(requests));
	return flight->sets ? 0 : -ENOMEM;
}

void iotrace_flight_deinit(struct iotrace_flight *flight)
{
	vfree(flight->sets);
}

struct iotrace_slot *iotrace_flight_peek(struct iotrace_flight *flight, u32 index)
{
	struct iotrace_flight_set *set = &flight->sets[index / IOTRACE_FLIGHT_WAYS];
	unsigned int way = index % IOTRACE_FLIGHT_WAYS;

	return READ_ONCE(set->keys[way]) ? &set->slots[way] : NULL;
}

static u32 flight_home(const struct iotrace_flight *flight, unsigned long key)
{
	return hash_long(key, 32) & flight->mask;
}

/* Adds @delta to each set from @key's own up to, and without, @end. */
static void flight_count_spill(struct iotrace_flight *flight, unsigned long key, u32 end, int delta)
{
	u32 at = flight_home(flight, key);
	unsigned int probe;

	for (probe = 0; probe < FLIGHT_PROBES && at != end; probe++, at = (at + 1) & flight->mask)
		atomic_add(delta, &flight->sets[at].spilled);
}

struct iotrace_slot *iotrace_flight_claim(struct iotrace_flight *flight, const void *ptr)
{
	unsigned long key = (unsigned long)ptr;
	u32 at = flight_home(flight, key);
	unsigned int probe, way;

	for (probe = 0; probe < FLIGHT_PROBES; probe++, at = (at + 1) & flight->mask) {
		struct iotrace_flight_set *set = &flight->sets[at];

		for (way = 0; way < IOTRACE_FLIGHT_WAYS; way++) {
			if (READ_ONCE(set->keys[way]) || cmpxchg(&set->keys[way], 0, key))
				continue;
			if (probe)
				flight_count_spill(flight, key, at, 1);
			memset(&set->slots[way], 0, offsetof(struct iotrace_slot, detail));
			set->slots[way].set = at;
			set->slots[way].way = way;
			return &set->slots[way];
		}
	}
	return NULL;
}

struct iotrace_slot *iotrace_flight_find(struct iotrace_flight *flight, const void *ptr)
{
	unsigned long key = (unsigned long)ptr;
	u32 at = flight_home(flight, key);
	unsigned int probe, way;

	for (probe = 0; probe < FLIGHT_PROBES; probe++, at = (at + 1) & flight->mask) {
		struct iotrace_flight_set *set = &flight->sets[at];

		for (way = 0; way < IOTRACE_FLIGHT_WAYS; way++)
			if (READ_ONCE(set->keys[way]) == key)
				return &set->slots[way];
		if (!atomic_read(&set->spilled))
			break;
	}
	return NULL;
}

void iotrace_flight_release(struct iotrace_flight *flight, struct iotrace_slot *slot)
{
	unsigned long *key = &flight->sets[slot->set].keys[slot->way];

	WRITE_ONCE(slot->listed, false);
	flight_count_spill(flight, *key, slot->set, -1);
	/* Pairs with the cmpxchg of the next claim: we have finished with the slot. */
	smp_store_release(key, 0);
}
