/* SPDX-License-Identifier: GPL-2.0 */
/* Pages and address spaces. */
#ifndef IOTRACE_COMPAT_MM_H
#define IOTRACE_COMPAT_MM_H

#include <linux/instrumented.h>
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/sched/coredump.h>
#include <linux/uaccess.h>

#include "compat/kernel.h"

#ifndef VM_UFFD_MINOR
#define VM_UFFD_MINOR 0
#endif

#if !HAVE_VMA_LOOKUP
static inline struct vm_area_struct *vma_lookup(struct mm_struct *mm, unsigned long address)
{
	struct vm_area_struct *vma = find_vma(mm, address);

	return vma && vma->vm_start <= address ? vma : NULL;
}
#endif

#if !HAVE_FOLIO
/* A folio is a page that is no tail. */
struct folio {
	struct page page;
};

#define page_folio(any)		     ((struct folio *)compound_head(any))
#define folio_page(folio, n)	     (&(folio)->page + (n))
#define folio_mapping(folio)	     page_mapping(&(folio)->page)
#define folio_pos(folio)	     page_offset(&(folio)->page)
#define folio_size(folio)	     page_size(&(folio)->page)
#define folio_nr_pages(folio)	     compound_nr(&(folio)->page)
#define folio_test_locked(folio)     PageLocked(&(folio)->page)
#define folio_test_uptodate(folio)   PageUptodate(&(folio)->page)
#define folio_test_writeback(folio)  PageWriteback(&(folio)->page)
#define folio_test_swapbacked(folio) PageSwapBacked(&(folio)->page)
#endif

#ifndef folio_page_idx
#define folio_page_idx(folio, any) ((any) - &(folio)->page)
#endif

#if HAVE_LARGE_FOLIOS
#define iotrace_has_large_folios(mapping) mapping_large_folio_support(mapping)
#else
#define iotrace_has_large_folios(...) false
#endif

/*
 * With interrupts off, in the task whose memory has @from. Returns 0 or -EFAULT, and takes no lock.
 * copy_from_user_nofault() will not do: with hardened user copies, some kernels look its target up
 * under the lock of vmalloc's areas. A handler may be inside that lock, or inside one that nests
 * in it, and on RT it sleeps. No header tells those kernels from the mended ones.
 */
static inline int iotrace_copy_from_user(void *to, const void __user *from, size_t size)
{
	bool failed;

	instrument_write(to, size);
	pagefault_disable();
	failed = !access_ok(from, size) || raw_copy_from_user(to, from, size);
	pagefault_enable();
	return failed ? -EFAULT : 0;
}

/* With RCU held. The task that @mm is for, or NULL; an ERR_PTR if the kernel does not keep it. */
static inline struct task_struct *iotrace_mm_owner(struct mm_struct *mm)
{
#ifdef CONFIG_MEMCG
	return rcu_dereference(mm->owner);
#else
	return ERR_PTR(-EOPNOTSUPP);
#endif
}

static inline bool iotrace_mm_has_uprobes(struct mm_struct *mm)
{
#if HAVE_MM_FLAGS
	return mm_flags_test(MMF_HAS_UPROBES, mm);
#else
	return test_bit(MMF_HAS_UPROBES, &mm->flags);
#endif
}

/* A number that changes when @lock changes hands. Its lowest bits are flags. */
static inline unsigned long iotrace_rwsem_owner(struct rw_semaphore *lock)
{
#ifdef CONFIG_PREEMPT_RT
	return (unsigned long)READ_ONCE(lock->rwbase.rtmutex.owner) >> 3;
#else
	return (unsigned long)atomic_long_read(&lock->owner) >> 3;
#endif
}

#endif
