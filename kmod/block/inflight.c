// SPDX-License-Identifier: GPL-2.0
/*
 * A key lives in the set that it hashes to or, if that is full, in one of the
 * next few. Each set that it passes counts it, so a search ends at the first set
 * that has spilled nothing: nearly always the first.
 */
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/sched.h>

#include "block/inflight.h"
#include "core/table.h"

#define INFLIGHT_PROBES 4

static u32 inflight_sets(u32 requests)
{
	return roundup_pow_of_two(DIV_ROUND_UP(requests, IOTRACE_INFLIGHT_WAYS));
}

size_t iotrace_inflight_memory(u32 requests)
{
	u32 sets = inflight_sets(requests);

	return PAGE_ALIGN(sets * sizeof(struct iotrace_inflight_set) +
			  iotrace_table_marks_size(sets));
}

/* They follow the sets. */
static unsigned long *inflight_marks(const struct iotrace_inflight *inflight)
{
	return (unsigned long *)(inflight->sets + inflight->mask + 1);
}

int iotrace_inflight_init(struct iotrace_inflight *inflight, u32 requests)
{
	inflight->mask = inflight_sets(requests) - 1;
	inflight->sets = iotrace_table_alloc(iotrace_inflight_memory(requests));
	return inflight->sets ? 0 : -ENOMEM;
}

void iotrace_inflight_deinit(struct iotrace_inflight *inflight)
{
	vfree(inflight->sets);
}

struct iotrace_inflight_entry *iotrace_inflight_next(struct iotrace_inflight *inflight, u32 *at)
{
	u32 number = *at / IOTRACE_INFLIGHT_WAYS, way = *at % IOTRACE_INFLIGHT_WAYS;

	for (; number <= inflight->mask;
	     number = find_next_bit(inflight_marks(inflight), inflight->mask + 1, number + 1)) {
		struct iotrace_inflight_set *set = &inflight->sets[number];

		cond_resched();
		for (; way < IOTRACE_INFLIGHT_WAYS; way++) {
			/* A hint comes before the listing, and spares a look at the entry's own line. */
			if (!READ_ONCE(set->hints[way]) || !READ_ONCE(set->entries[way].key))
				continue;
			*at = number * IOTRACE_INFLIGHT_WAYS + way;
			return &set->entries[way];
		}
		way = 0;
	}
	*at = max(*at, iotrace_inflight_capacity(inflight));
	return NULL;
}

bool iotrace_inflight_copy(struct iotrace_inflight_entry *copy,
			   const struct iotrace_inflight_entry *entry)
{
	u64 start_ns = READ_ONCE(entry->io.start_ns);

	/* The start is read first, and again last: an entry's next I/O has another. */
	smp_rmb();
	/* Pairs with iotrace_io_list(). */
	if (!smp_load_acquire(&entry->listed))
		return false;
	data_race(*copy = *entry); /* a torn copy is not used */
	/* Pairs with the cmpxchg of a claim: if the copy has any of its writes, the release shows. */
	smp_rmb();
	/* Pairs with iotrace_io_list(): if the next I/O is listed already, its start shows. */
	return smp_load_acquire(&entry->listed) && start_ns &&
	       READ_ONCE(entry->io.start_ns) == start_ns;
}

/* Adds @delta to each set that @entry's key has passed. */
void iotrace_inflight_count_spill(struct iotrace_inflight *inflight,
				  struct iotrace_inflight_entry *entry, int delta)
{
	unsigned long key = READ_ONCE(entry->key);
	unsigned int passed;

	for (passed = 0; passed < entry->passed; passed++)
		atomic_add(delta, &iotrace_inflight_set(inflight, key, passed)->spilled);
}

static struct iotrace_inflight_entry *inflight_take(struct iotrace_inflight_set *set,
						    unsigned int way, unsigned long key)
{
	struct iotrace_inflight_entry *entry = &set->entries[way];

	if (READ_ONCE(entry->key) || cmpxchg(&entry->key, 0, key))
		return NULL;
	WRITE_ONCE(set->hints[way], key);
	return iotrace_inflight_clear(entry);
}

/* Prefers an entry that no key will come back to. After that, keys begin in different places. */
static struct iotrace_inflight_entry *inflight_take_any(struct iotrace_inflight_set *set,
							unsigned long key)
{
	struct iotrace_inflight_entry *entry = NULL;
	unsigned int way, first = hash_long(key, 8);

	for (way = 0; way < IOTRACE_INFLIGHT_WAYS && !entry; way++)
		if (!READ_ONCE(set->hints[way]))
			entry = inflight_take(set, way, key);
	for (way = 0; way < IOTRACE_INFLIGHT_WAYS && !entry; way++)
		entry = inflight_take(set, (first + way) % IOTRACE_INFLIGHT_WAYS, key);
	return entry;
}

struct iotrace_inflight_entry *iotrace_inflight_claim(struct iotrace_inflight *inflight,
						      const void *ptr)
{
	struct iotrace_inflight_entry *entry = iotrace_inflight_reclaim(inflight, ptr);
	unsigned long key = (unsigned long)ptr;
	unsigned int passed;

	for (passed = 0; passed < INFLIGHT_PROBES && !entry; passed++) {
		struct iotrace_inflight_set *set = iotrace_inflight_set(inflight, key, passed);

		iotrace_table_mark(inflight_marks(inflight), set - inflight->sets);
		entry = inflight_take_any(set, key);
		if (entry && passed) {
			entry->passed = passed;
			iotrace_inflight_count_spill(inflight, entry, 1);
		}
	}
	return entry;
}

struct iotrace_inflight_entry *iotrace_inflight_find_spilled(struct iotrace_inflight *inflight,
							     const void *ptr)
{
	unsigned long key = (unsigned long)ptr;
	unsigned int passed;

	for (passed = 1; passed < INFLIGHT_PROBES; passed++) {
		struct iotrace_inflight_set *set = iotrace_inflight_set(inflight, key, passed);
		struct iotrace_inflight_entry *entry = iotrace_inflight_search(set, key);

		if (entry || !atomic_read(&set->spilled))
			return entry;
	}
	return NULL;
}
