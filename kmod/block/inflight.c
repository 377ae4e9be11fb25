// SPDX-License-Identifier: GPL-2.0
/*
 * A key lives in the set that it hashes to or, if that is full, in one of the
 * next few. Each set that it passes counts it, so a search ends at the first set
 * that has spilled nothing: nearly always the first.
 */
#include <linux/log2.h>
#include <linux/mm.h>

#include "block/inflight.h"
#include "core/table.h"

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
	flight->sets = iotrace_table_alloc(iotrace_flight_memory(requests));
	return flight->sets ? 0 : -ENOMEM;
}

void iotrace_flight_deinit(struct iotrace_flight *flight)
{
	vfree(flight->sets);
}

struct iotrace_slot *iotrace_flight_peek(struct iotrace_flight *flight, u32 index)
{
	struct iotrace_slot *slot =
		&flight->sets[index / IOTRACE_FLIGHT_WAYS].slots[index % IOTRACE_FLIGHT_WAYS];

	return READ_ONCE(slot->key) ? slot : NULL;
}

/* Adds @delta to each set that @slot's key has passed. */
void iotrace_flight_count_spill(struct iotrace_flight *flight, struct iotrace_slot *slot, int delta)
{
	unsigned int passed;

	for (passed = 0; passed < slot->passed; passed++)
		atomic_add(delta, &iotrace_flight_set(flight, slot->key, passed)->spilled);
}

static struct iotrace_slot *flight_take(struct iotrace_flight_set *set, unsigned int way,
					unsigned long key)
{
	struct iotrace_slot *slot = &set->slots[way];

	if (READ_ONCE(slot->key) || cmpxchg(&slot->key, 0, key))
		return NULL;
	WRITE_ONCE(set->hints[way], key);
	return iotrace_flight_clear(slot);
}

/* Prefers a slot that no key will come back to. After that, keys begin in different places. */
static struct iotrace_slot *flight_take_any(struct iotrace_flight_set *set, unsigned long key)
{
	struct iotrace_slot *slot = NULL;
	unsigned int way, first = hash_long(key, 8);

	for (way = 0; way < IOTRACE_FLIGHT_WAYS && !slot; way++)
		if (!READ_ONCE(set->hints[way]))
			slot = flight_take(set, way, key);
	for (way = 0; way < IOTRACE_FLIGHT_WAYS && !slot; way++)
		slot = flight_take(set, (first + way) % IOTRACE_FLIGHT_WAYS, key);
	return slot;
}

struct iotrace_slot *iotrace_flight_claim(struct iotrace_flight *flight, const void *ptr)
{
	struct iotrace_slot *slot = iotrace_flight_reclaim(flight, ptr);
	unsigned long key = (unsigned long)ptr;
	unsigned int passed;

	for (passed = 0; passed < FLIGHT_PROBES && !slot; passed++) {
		slot = flight_take_any(iotrace_flight_set(flight, key, passed), key);
		if (slot && passed) {
			slot->passed = passed;
			iotrace_flight_count_spill(flight, slot, 1);
		}
	}
	return slot;
}

struct iotrace_slot *iotrace_flight_find_spilled(struct iotrace_flight *flight, const void *ptr)
{
	unsigned long key = (unsigned long)ptr;
	unsigned int passed;

	for (passed = 1; passed < FLIGHT_PROBES; passed++) {
		struct iotrace_flight_set *set = iotrace_flight_set(flight, key, passed);
		struct iotrace_slot *slot = iotrace_flight_search(set, key);

		if (slot || !atomic_read(&set->spilled))
			return slot;
	}
	return NULL;
}
