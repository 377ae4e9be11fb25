/* SPDX-License-Identifier: GPL-2.0 */
/* Pages and address spaces. */
#ifndef IOTRACE_COMPAT_MM_H
#define IOTRACE_COMPAT_MM_H

#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/sched/coredump.h>

#include "compat/kernel.h"

#ifndef VM_UFFD_MINOR
#define VM_UFFD_MINOR 0
#endif

#ifndef HAVE_VMA_LOOKUP
static inline struct vm_area_struct *vma_lookup(struct mm_struct *mm, unsigned long address)
{
	struct vm_area_struct *vma = find_vma(mm, address);

	return vma && vma->vm_start <= address ? vma : NULL;
}
#endif

#ifndef HAVE_FOLIO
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
#define folio_page_idx(folio, any)   ((any) - &(folio)->page)
#define folio_test_locked(folio)     PageLocked(&(folio)->page)
#define folio_test_uptodate(folio)   PageUptodate(&(folio)->page)
#define folio_test_writeback(folio)  PageWriteback(&(folio)->page)
#define folio_test_swapbacked(folio) PageSwapBacked(&(folio)->page)
#endif

#ifdef HAVE_FOLIO
#define iotrace_has_large_folios(mapping) mapping_large_folio_support(mapping)
#else
#define iotrace_has_large_folios(...) false
#endif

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
#ifdef HAVE_MM_FLAGS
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
