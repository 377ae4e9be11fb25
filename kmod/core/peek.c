// SPDX-License-Identifier: GPL-2.0
/*
 * The mmap lock cannot be taken here, so this walks the page tables as the kernel's lockless
 * get_user_pages() does. With interrupts off, no table is freed under the walk.
 */
#include <linux/mm.h>
#include <linux/uaccess.h>

#include "arch/arch.h"
#include "core/peek.h"

/* Reserved pages are holes and firmware's; those of a device zone may be a PCI window. */
static bool peek_frame_is_memory(unsigned long pfn)
{
	return pfn_valid(pfn) && !PageReserved(pfn_to_page(pfn)) &&
	       !is_zone_device_page(pfn_to_page(pfn));
}

#define PEEK_NO_FRAME ULONG_MAX

static unsigned long peek_frame_in(unsigned long first, unsigned long offset)
{
	return peek_frame_is_memory(first) ? first + (offset >> PAGE_SHIFT) : PEEK_NO_FRAME;
}

/* Returns the lowest table for @address. If there is none, sets *@pfn, and perhaps *@is_hidden. */
static __always_inline pte_t *peek_find_table(unsigned long address, unsigned long *pfn,
					      bool *is_hidden)
{
	pgd_t *pgdp, pgd;
	p4d_t *p4dp, p4d;
	pud_t *pudp, pud;
	pmd_t pmd;

	*pfn = PEEK_NO_FRAME;
	if (address >= TASK_SIZE_MAX || !current->mm)
		return NULL;
	pgdp = pgd_offset(current->mm, address);
	pgd = READ_ONCE(*pgdp);
	if (pgd_none(pgd))
		return NULL;
	p4dp = p4d_offset_lockless(pgdp, pgd, address);
	p4d = READ_ONCE(*p4dp);
	if (!p4d_present(p4d))
		return NULL;
	pudp = pud_offset_lockless(p4dp, p4d, address);
	pud = READ_ONCE(*pudp);
	if (!pud_present(pud))
		return NULL;
	if (pud_leaf(pud)) {
		*pfn = peek_frame_in(pud_pfn(pud), address & ~PUD_MASK);
		return NULL;
	}
	pmd = READ_ONCE(*pmd_offset_lockless(pudp, pud, address));
	if (!pmd_present(pmd))
		return NULL;
	if (pmd_leaf(pmd)) {
		*is_hidden = pmd_protnone(pmd);
		*pfn = peek_frame_in(pmd_pfn(pmd), address & ~PMD_MASK);
		return NULL;
	}
	return pte_offset_kernel(&pmd, 0);
}

static unsigned long peek_frame_of(pte_t pte, bool *is_hidden)
{
	if (!pte_present(pte))
		return PEEK_NO_FRAME;
	*is_hidden = pte_protnone(pte);
	/* A driver's own mappings are special, and so is the page that stands for untouched ones. */
	if (pte_special(pte))
		return is_zero_pfn(pte_pfn(pte)) ? pte_pfn(pte) : PEEK_NO_FRAME;
	return peek_frame_in(pte_pfn(pte), 0);
}

/* Returns the page frame at @address. Sets *@is_hidden if to touch it there would fault. */
static unsigned long peek_walk(unsigned long address, bool *is_hidden)
{
	unsigned long pfn;
	pte_t *table = peek_find_table(address, &pfn, is_hidden);

	return table ? peek_frame_of(READ_ONCE(table[pte_index(address)]), is_hidden) : pfn;
}

static bool peek_passes(unsigned long address)
{
	bool is_hidden = false;

	return peek_walk(address, &is_hidden) != PEEK_NO_FRAME && !is_hidden;
}

/* Memory does not turn into a device, so an entry that has passed once would pass again. */
static noinline bool peek_admit(pte_t pte, pte_t *passed)
{
	bool is_hidden = false;

	if (peek_frame_of(pte, &is_hidden) == PEEK_NO_FRAME || is_hidden)
		return false;
	*passed = pte;
	return true;
}

bool __iotrace_peek_check(struct iotrace_peek_cache *cache, unsigned long address)
{
	pte_t *passed = &cache->passed[pte_index(address) % IOTRACE_PEEK_PASSED], pte;
	unsigned int at = (address >> PMD_SHIFT) % IOTRACE_PEEK_TABLES;

	if (cache->ends[at] != (address | ~PMD_MASK)) {
		bool is_hidden = false;
		unsigned long pfn;
		pte_t *table = peek_find_table(address, &pfn, &is_hidden);

		if (!table)
			return pfn != PEEK_NO_FRAME && !is_hidden;
		cache->ends[at] = address | ~PMD_MASK;
		cache->tables[at] = table;
	}
	pte = READ_ONCE(cache->tables[at][pte_index(address)]);
	return (!pte_none(pte) && pte_same(pte, *passed)) || peek_admit(pte, passed);
}

/* PEEK_NO_FRAME unless it is hidden. */
static noinline unsigned long peek_hidden_frame(unsigned long address)
{
	bool is_hidden = false;
	unsigned long pfn = peek_walk(address, &is_hidden);

	return is_hidden ? pfn : PEEK_NO_FRAME;
}

/*
 * This reads the kernel's own mapping of the page, and holds no reference, since to drop the last
 * would free it here. So a copy counts only if the program still has the page afterwards, and still
 * hidden: one that it has lost and got back is not.
 */
static int peek_hidden_page(void *to, unsigned long from, size_t size)
{
	unsigned long pfn = peek_hidden_frame(from);

	if (pfn == PEEK_NO_FRAME ||
	    copy_from_kernel_nofault(to, __va(PFN_PHYS(pfn)) + offset_in_page(from), size))
		return -EFAULT;
	/* The copy is made before the page tables are read again. */
	smp_rmb();
	if (peek_hidden_frame(from) == pfn)
		return 0;
	memset(to, 0, size);
	return -EFAULT;
}

int iotrace_peek_hidden(void *to, unsigned long from, size_t size)
{
	while (size) {
		size_t part = min_t(size_t, size, PAGE_SIZE - offset_in_page(from));

		if (iotrace_peek(to, from, part) && peek_hidden_page(to, from, part))
			return -EFAULT;
		to += part;
		from += part;
		size -= part;
	}
	return 0;
}

/* With interrupts off. */
static int peek_checked(void *to, unsigned long from, size_t size)
{
	unsigned long page;

	/* No read here is longer than a page, so this turns twice at most. */
	for (page = from & PAGE_MASK; page < from + size; page += PAGE_SIZE)
		if (!peek_passes(page))
			return -EFAULT;
	return iotrace_arch_copy(to, (const void __user *)from, size);
}

int iotrace_peek(void *to, unsigned long from, size_t size)
{
	unsigned long flags;
	int err;

	local_irq_save(flags);
	err = peek_checked(to, iotrace_arch_untag(from), size);
	local_irq_restore(flags);
	return err;
}
