// SPDX-License-Identifier: GPL-2.0
#include <linux/llist.h>
#include <linux/slab.h>

#include "compat/mm.h"
#include "user/hold.h"
#include "user/loads.h"
#include "user/uprobe.h"

#define LOADS_PATIENCE (8 * HZ)

/*
 * uprobe_apply() is not exported. But each new consumer has the kernel go through the processes
 * again, and a breakpoint stays for as long as any consumer wants it.
 */
struct twin {
	struct uprobe_consumer consumer;
	struct iotrace_probe *probe; /* valid only while the twin is registered */
	struct llist_node link;
};

static LLIST_HEAD(spent_twins);

/* This waits for every handler, and so for threads that wait for a file's worker. */
static void twins_free(struct work_struct *work)
{
	struct llist_node *spent = llist_del_all(&spent_twins);
	struct twin *twin, *next;

	uprobe_unregister_sync();
	llist_for_each_entry_safe(twin, next, spent, link)
		kfree(twin);
}

static DECLARE_WORK(twins_work, twins_free);

static int twin_hit(IOTRACE_UPROBE_HANDLER)
{
	return 0;
}

static bool twin_filter(IOTRACE_UPROBE_FILTER)
{
	return iotrace_probe_belongs_in(container_of(consumer, struct twin, consumer)->probe, mm);
}

int iotrace_loads_offer(struct iotrace_probe *probe)
{
	struct twin *twin = kzalloc(sizeof(*twin), GFP_KERNEL);
	struct inode *inode = probe->loads->inode;
	struct uprobe *uprobe;

	if (!twin)
		return -ENOMEM;
	twin->consumer.handler = twin_hit;
	twin->consumer.filter = twin_filter;
	twin->probe = probe;
	uprobe = iotrace_uprobe_register(inode, probe->offset, probe->semaphore, &twin->consumer);
	if (!IS_ERR(uprobe))
		iotrace_uprobe_unregister(uprobe, inode, probe->offset, &twin->consumer);
	llist_add(&twin->link, &spent_twins);
	queue_work(iotrace_workqueue, &twins_work);
	return PTR_ERR_OR_ZERO(uprobe);
}

void iotrace_loads_init(struct iotrace_loads *loads, struct inode *inode, struct delayed_work *work)
{
	loads->inode = inode;
	loads->work = work;
	init_waitqueue_head(&loads->wait);
}

/* Where @vma has the byte at @offset of @inode, or 0. */
static unsigned long address_in(const struct vm_area_struct *vma, struct inode *inode, u64 offset)
{
	u64 into = offset - ((u64)vma->vm_pgoff << PAGE_SHIFT);

	if (!vma->vm_file || file_inode(vma->vm_file) != inode ||
	    into >= vma->vm_end - vma->vm_start)
		return 0;
	return vma->vm_start + into;
}

bool iotrace_loads_is_settled(const struct iotrace_probe *probe, struct mm_struct *mm)
{
	struct inode *inode = probe->loads->inode;
	unsigned long raised = 0, site;
	struct vm_area_struct *vma;

	for (vma = find_vma(mm, 0); vma && !raised; vma = find_vma(mm, vma->vm_end))
		if ((vma->vm_flags & (VM_WRITE | VM_SHARED)) == VM_WRITE)
			raised = address_in(vma, inode, probe->semaphore);
	site = raised - probe->distance;
	vma = raised ? vma_lookup(mm, site) : NULL;
	return vma && (vma->vm_flags & VM_EXEC) && address_in(vma, inode, probe->offset) == site;
}

static bool loads_is_over(const struct iotrace_probe *probe, long number)
{
	return READ_ONCE(probe->loads->served) - number >= 0 || READ_ONCE(probe->retired);
}

void iotrace_loads_wait(const struct iotrace_probe *probe)
{
	struct iotrace_loads *loads = probe->loads;
	bool is_settled;
	long number;

	if (READ_ONCE(probe->retired) || mmap_read_lock_killable(current->mm))
		return;
	is_settled = iotrace_loads_is_settled(probe, current->mm);
	mmap_read_unlock(current->mm);
	if (is_settled) {
		number = atomic_long_inc_return(&loads->asked);
		mod_delayed_work(iotrace_workqueue, loads->work, 0);
		if (wait_event_killable_timeout(loads->wait, loads_is_over(probe, number),
						LOADS_PATIENCE))
			return;
	}
	iotrace_holds_miss(probe->trace);
}

void iotrace_loads_release(struct iotrace_loads *loads, long asked)
{
	WRITE_ONCE(loads->served, asked);
	wake_up_all(&loads->wait);
}
