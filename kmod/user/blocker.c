// SPDX-License-Identifier: GPL-2.0
#include <linux/iotrace.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "compat/mm.h"
#include "user/blocker.h"

/* A look walks every process, so what it finds is trusted for this long. */
#define BLOCKER_TRUST_NS (10 * NSEC_PER_MSEC)
/* After a look that took longer than this, the processes that it passed are looked at again. */
#define BLOCKER_STALE_NS (200 * NSEC_PER_MSEC)
#define BLOCKER_SAMPLES	 64

static void blocker_suspect(struct iotrace_blocker_scan *scan, struct mm_struct *mm)
{
	if (scan->count == ARRAY_SIZE(scan->suspects))
		return;
	mmgrab(mm);
	scan->suspects[scan->count++] = mm;
}

/* The interval tree's own walk is not exported. This one is as long as there are mappings. */
static void blocker_suspect_mappers(struct iotrace_blocker_scan *scan, struct inode *inode,
				    bool is_cut)
{
	struct address_space *mapping = inode->i_mapping;
	struct rb_node *node;

	i_mmap_lock_read(mapping);
	for (node = rb_first_cached(&mapping->i_mmap); node; node = rb_next(node)) {
		struct vm_area_struct *vma = rb_entry(node, struct vm_area_struct, shared.rb);
		struct mm_struct *mm = vma->vm_mm;

		if ((vma->vm_flags & (VM_MAYEXEC | VM_MAYSHARE)) == VM_MAYEXEC &&
		    atomic_read(&mm->mm_users) &&
		    (is_cut ? iotrace_mm_has_uprobes(mm) : rwsem_is_locked(&mm->mmap_lock)))
			blocker_suspect(scan, mm);
	}
	i_mmap_unlock_read(mapping);
}

static bool blocker_has_writer(struct mm_struct *mm)
{
	if (!rwsem_is_locked(&mm->mmap_lock))
		return false;
	if (!mmap_read_trylock(mm))
		return true;
	mmap_read_unlock(mm);
	return false;
}

/* In any process, a writer that holds the lock or waits for it may be a fork. Up to pid_max. */
static void blocker_suspect_forkers(struct iotrace_blocker_scan *scan)
{
	struct task_struct *process, *thread;

	rcu_read_lock();
	for_each_process(process) {
		for_each_thread(process, thread) {
			struct mm_struct *mm;

			task_lock(thread);
			mm = thread->mm;
			if (mm && blocker_has_writer(mm))
				blocker_suspect(scan, mm);
			task_unlock(thread);
			if (mm)
				break;
		}
	}
	rcu_read_unlock();
}

static u32 blocker_pid(struct mm_struct *mm)
{
	struct task_struct *process, *thread;
	u32 pid = IOTRACE_NO_PROCESS;

	rcu_read_lock();
	for_each_process_thread(process, thread) {
		if (READ_ONCE(thread->mm) == mm && !(thread->flags & PF_KTHREAD) &&
		    pid == IOTRACE_NO_PROCESS)
			pid = thread->tgid;
	}
	rcu_read_unlock();
	return pid;
}

/* A lock that is fought over is never free, but changes hands in spite of its waiters. */
static bool blocker_lock_moves(struct rw_semaphore *lock, unsigned long deadline)
{
	unsigned long owner, last_owner = 0;
	unsigned int i;

	do {
		for (i = 0; i < BLOCKER_SAMPLES; i++) {
			if (!rwsem_is_locked(lock))
				return true;
			cpu_relax();
		}
		owner = rwsem_is_contended(lock) ? iotrace_rwsem_owner(lock) : 0;
		if (owner && last_owner && owner != last_owner)
			return true;
		last_owner = owner;
		schedule_timeout_idle(1);
	} while (time_before(jiffies, deadline));
	return false;
}

/* Gives up the suspects. Returns the PID of the first that is stuck, or 0. */
static u32 blocker_confirm(struct iotrace_blocker_scan *scan, bool is_cut)
{
	u32 pid = 0;

	while (scan->count) {
		struct mm_struct *mm = scan->suspects[--scan->count];

		if (!pid && (is_cut || !blocker_lock_moves(&mm->mmap_lock,
							   jiffies + IOTRACE_BLOCKER_PATIENCE)))
			pid = blocker_pid(mm);
		mmdrop(mm);
	}
	return pid;
}

u32 iotrace_blocker_find(struct iotrace_blocker_scan *scan, struct inode *inode, u64 last)
{
	unsigned long deadline = jiffies + IOTRACE_BLOCKER_PATIENCE;
	bool overflowed;
	u64 begin_ns;
	u32 pid;

	if (last >= round_up(i_size_read(inode), PAGE_SIZE)) {
		blocker_suspect_mappers(scan, inode, true);
		pid = blocker_confirm(scan, true);
		if (pid)
			return pid;
	}
	if (scan->clear_ns && ktime_get_ns() - scan->clear_ns < BLOCKER_TRUST_NS)
		return 0;
	do {
		begin_ns = ktime_get_ns();
		blocker_suspect_mappers(scan, inode, false);
		blocker_suspect_forkers(scan);
		overflowed = scan->count == ARRAY_SIZE(scan->suspects);
		pid = blocker_confirm(scan, false);
	} while (!pid && (overflowed || ktime_get_ns() - begin_ns > BLOCKER_STALE_NS) &&
		 time_before(jiffies, deadline));
	scan->clear_ns = pid ? 0 : ktime_get_ns();
	return pid;
}
