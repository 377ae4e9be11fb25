/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads the current task's memory at an address that the program chose. It causes no fault, and
 * never reads a device's registers, where a read can clear a status or hang the bus.
 */
#ifndef IOTRACE_CORE_PEEK_H
#define IOTRACE_CORE_PEEK_H

#include <linux/uaccess.h>

/* Any context; takes no lock. Returns 0 or -EFAULT. */
int iotrace_peek(void *to, unsigned long from, size_t size);

/* With interrupts off. Whether the page at @address passes, for a caller that reads by itself. */
bool iotrace_peek_check(unsigned long address);
/*
 * With interrupts off. As iotrace_peek(), but also from a page that NUMA balancing has made
 * inaccessible. Such a page stays so until the program touches it, which may be never.
 */
int iotrace_peek_hidden(void *to, unsigned long from, size_t size);

/* Zeroed, it is empty. It holds only for as long as interrupts stay off. */
struct iotrace_peek_cache {
	unsigned long pages[16]; /* that have been read, each by the address of its last byte */
};

/* The same with interrupts off, for many small reads. It checks each page once. */
int iotrace_peek_often(struct iotrace_peek_cache *cache, void *to, unsigned long from, size_t size);

/* Reads 8 bytes, if they are in a page that the above has checked. */
static __always_inline bool iotrace_peek_word(const struct iotrace_peek_cache *cache, u64 *to,
					      unsigned long from)
{
	unsigned long known = cache->pages[(from >> PAGE_SHIFT) % ARRAY_SIZE(cache->pages)];
	int err;

	if (unlikely(known != (from | ~PAGE_MASK) || known - from < sizeof(*to) - 1))
		return false;
	pagefault_disable();
	err = __get_user(*to, (const u64 __user *)from);
	pagefault_enable();
	return !err;
}

#endif
