/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads the current task's memory at an address that the program chose. It causes no fault, and
 * never reads a device's registers, where a read can clear a status or hang the bus.
 */
#ifndef IOTRACE_CORE_PEEK_H
#define IOTRACE_CORE_PEEK_H

#include <linux/mm.h>
#include <linux/uaccess.h>

/* Any context; takes no lock. Returns 0 or -EFAULT. */
int iotrace_peek(void *to, unsigned long from, size_t size);

/*
 * With interrupts off. As iotrace_peek(), but also from a page that NUMA balancing has made
 * inaccessible. Such a page stays so until the program touches it, which may be never.
 */
int iotrace_peek_hidden(void *to, unsigned long from, size_t size);

#define IOTRACE_PEEK_TABLES 16
#define IOTRACE_PEEK_PASSED 256

/* Spares a caller that checks many pages most of each walk. It belongs to one CPU. */
struct iotrace_peek_cache {
	/* The lowest tables, each under the address of the last byte that it maps. */
	unsigned long ends[IOTRACE_PEEK_TABLES];
	pte_t *tables[IOTRACE_PEEK_TABLES];
	pte_t passed[IOTRACE_PEEK_PASSED]; /* entries that have been found to map plain memory */
};

/* Call before a check whenever interrupts have been on, since a table may have been freed. */
static __always_inline void iotrace_peek_forget(struct iotrace_peek_cache *cache)
{
	memset(cache->ends, 0, sizeof(cache->ends));
}

bool __iotrace_peek_check(struct iotrace_peek_cache *cache, unsigned long address);

/* With interrupts off. Whether the cache alone shows that the page at @address passes. */
static __always_inline bool iotrace_peek_knows(const struct iotrace_peek_cache *cache,
					       unsigned long address)
{
	unsigned int table = (address >> PMD_SHIFT) % IOTRACE_PEEK_TABLES;
	pte_t pte;

	if (cache->ends[table] != (address | ~PMD_MASK))
		return false;
	pte = READ_ONCE(cache->tables[table][pte_index(address)]);
	return !pte_none(pte) &&
	       pte_same(pte, cache->passed[pte_index(address) % IOTRACE_PEEK_PASSED]);
}

/* Likewise. Whether it passes, for a caller that reads by itself. */
static __always_inline bool iotrace_peek_check(struct iotrace_peek_cache *cache,
					       unsigned long address)
{
	return iotrace_peek_knows(cache, address) || __iotrace_peek_check(cache, address);
}

#endif
