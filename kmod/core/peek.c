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

/* Returns the page frame at @address. Sets *@is_hidden if to touch it there would fault. */
static __always_inline unsigned long peek_walk(unsigned long address, bool *is_hidden)
{
	pgd_t *pgdp = pgd_offset(current->mm, address), pgd = READ_ONCE(*pgdp);
	p4d_t *p4dp, p4d;
	pud_t *pudp, pud;
	pmd_t pmd;
	pte_t pte;

	if (pgd_none(pgd))
		return PEEK_NO_FRAME;
	p4dp = p4d_offset_lockless(pgdp, pgd, address);
	p4d = READ_ONCE(*p4dp);
	if (!p4d_present(p4d))
		return PEEK_NO_FRAME;
	pudp = pud_offset_lockless(p4dp, p4d, address);
	pud = READ_ONCE(*pudp);
	if (!pud_present(pud))
		return PEEK_NO_FRAME;
	if (pud_leaf(pud))
		return peek_frame_in(pud_pfn(pud), address & ~PUD_MASK);
	pmd = READ_ONCE(*pmd_offset_lockless(pudp, pud, address));
	if (!pmd_present(pmd))
		return PEEK_NO_FRAME;
	if (pmd_leaf(pmd)) {
		*is_hidden = pmd_protnone(pmd);
		return peek_frame_in(pmd_pfn(pmd), address & ~PMD_MASK);
	}
	pte = READ_ONCE(*pte_offset_kernel(&pmd, address));
	if (!pte_present(pte))
		return PEEK_NO_FRAME;
	*is_hidden = pte_protnone(pte);
	/* A driver's own mappings are special, and so is the page that stands for untouched ones. */
	if (pte_special(pte))
		return is_zero_pfn(pte_pfn(pte)) ? pte_pfn(pte) : PEEK_NO_FRAME;
	return peek_frame_in(pte_pfn(pte), 0);
}

bool iotrace_peek_check(unsigned long address)
{
	bool is_hidden = false;

	return address < TASK_SIZE_MAX && current->mm &&
	       peek_walk(address, &is_hidden) != PEEK_NO_FRAME && !is_hidden;
}

/* PEEK_NO_FRAME unless it is hidden. */
static noinline unsigned long peek_hidden_frame(unsigned long address)
{
	bool is_hidden = false;
	unsigned long pfn = address < TASK_SIZE_MAX && current->mm ?
				    peek_walk(address, &is_hidden) :
				    PEEK_NO_FRAME;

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
		if (!iotrace_peek_check(page))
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

/* An earlier read has passed every check for this page, so only a fault is left to catch. */
static __always_inline int peek_known(void *to, const void __user *from, size_t size)
{
	int err;

	pagefault_disable();
	if (size == sizeof(u64))
		err = __get_user(*(u64 *)to, (const u64 __user *)from);
	else if (size == sizeof(u32))
		err = __get_user(*(u32 *)to, (const u32 __user *)from);
	else if (size == sizeof(u8))
		err = __get_user(*(u8 *)to, (const u8 __user *)from);
	else
		err = iotrace_copy_from_user(to, from, size);
	pagefault_enable();
	return err;
}

int iotrace_peek_often(struct iotrace_peek_cache *cache, void *to, unsigned long from, size_t size)
{
	unsigned long *known = &cache->pages[(from >> PAGE_SHIFT) % ARRAY_SIZE(cache->pages)];
	unsigned long last = from | ~PAGE_MASK;
	int err;

	if (likely(*known == last && size - 1 <= last - from))
		return peek_known(to, (const void __user *)from, size);
	err = peek_checked(to, from, size);
	if (!err && size)
		*known = last;
	return err;
}
