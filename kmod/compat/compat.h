/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between kernels and their configurations, and nothing else. */
#ifndef IOTRACE_COMPAT_COMPAT_H
#define IOTRACE_COMPAT_COMPAT_H

#include <linux/blk-cgroup.h>
#include <linux/blk-mq.h>
#include <linux/cgroup.h>
#include <linux/fsnotify_backend.h>
#include <linux/kprobes.h>
#include <linux/ptrace.h>
#include <linux/sched/coredump.h>
#include <linux/tracepoint.h>
#include <linux/uprobes.h>
#include <net/genetlink.h>

#include "features.h"

#if !defined(HAVE_BIO_BLKCG_CSS) && !defined(HAVE_BIO_DISK)
#error "iotrace needs the headers of Linux 5.10 from 5.10.137 on, or of 6.1 or later"
#endif
#if !defined(CONFIG_RELAY) || !defined(CONFIG_DEBUG_FS) || !defined(CONFIG_GLOB)
#error "iotrace needs a kernel with CONFIG_RELAY, CONFIG_DEBUG_FS and CONFIG_GLOB"
#endif
#if !defined(CONFIG_CGROUPS) || !defined(CONFIG_NET) || !defined(CONFIG_FSNOTIFY)
#error "iotrace needs a kernel with CONFIG_CGROUPS, CONFIG_NET and CONFIG_FSNOTIFY"
#endif
/*
 * Older kernels look up the target of a nofault copy under a lock that sleeps on RT, and
 * ours are made with interrupts off. That was mended shortly before this tracepoint came.
 */
#if defined(CONFIG_PREEMPT_RT) && defined(CONFIG_HARDENED_USERCOPY) && !defined(HAVE_BLOCK_IO_START)
#error "on PREEMPT_RT with CONFIG_HARDENED_USERCOPY, iotrace needs Linux 6.5 or later"
#endif
#ifndef CONFIG_64BIT
#error "iotrace reads 64-bit counters without a lock, so it needs a 64-bit kernel"
#endif

/* Whether the block layer is that of Linux 5.10. */
#define IOTRACE_IS_5_10 __is_defined(HAVE_BIO_DISK)

#ifdef HAVE_BIO_DISK

#include "compat/compat_5_10.h"

#else

/* Of relay's callbacks, which it used to fill in. */
#define IOTRACE_RELAY_CONST	 const

/* The parameters of tracepoints. */
#define IOTRACE_BIO_QUEUE	 struct bio *bio
#define IOTRACE_GETRQ		 struct bio *bio
#define IOTRACE_BIO_MERGE	 struct bio *bio
#define IOTRACE_RQ_COMPLETE	 struct request *rq, blk_status_t error, unsigned int bytes
#define iotrace_rq_status(error) (error)
#define IOTRACE_DIRTY		 struct folio *folio, struct address_space *mapping
#define IOTRACE_DIRTY_NAME	 "writeback_dirty_folio"

#define IOTRACE_FTRACE_REGS struct ftrace_regs *regs

#define iotrace_op_is_command(op)  ((op) == REQ_OP_DRV_IN || (op) == REQ_OP_DRV_OUT)
/* Whether a submitted bio can tell its partition. */
#define iotrace_bio_is_placed(bio) ((void)(bio), true)

/* NULL if it has none. */
static inline struct gendisk *iotrace_bio_disk(struct bio *bio)
{
	return bio->bi_bdev ? bio->bi_bdev->bd_disk : NULL;
}

/* Says where a bio that will never be submitted is. */
static inline void iotrace_bio_place(struct bio *bio, struct block_device *bdev)
{
	bio->bi_bdev = bdev;
}

/*
 * With RCU held; NULL if it has none. A queue can lose its disk while a command is in
 * flight, but a disk is freed through RCU.
 */
static inline struct gendisk *iotrace_rq_disk(struct request *rq)
{
	return READ_ONCE(rq->q->disk);
}

/* With interrupts off, for a submitted bio that has a disk. 0 for the whole disk. */
static inline u8 iotrace_bio_partition(struct bio *bio)
{
#ifdef HAVE_BDEV_PARTNO
	return bdev_partno(bio->bi_bdev);
#else
	return bio->bi_bdev->bd_partno;
#endif
}

/* Tells a disk from earlier ones with its device number. */
static inline u64 iotrace_disk_sequence(struct gendisk *disk)
{
	return READ_ONCE(disk->diskseq);
}

/* The request that holds a @tag of the scheduler's or of the driver's; or NULL. */
static inline struct request *iotrace_rq_of_tag(struct blk_mq_hw_ctx *hctx, bool scheduled,
						unsigned int tag)
{
	struct blk_mq_tags *tags = scheduled ? hctx->sched_tags : hctx->tags;

	return tags && tag < tags->nr_tags ? tags->static_rqs[tag] : NULL;
}

/* The current task's name, padded with NUL, into TASK_COMM_LEN bytes. */
static inline void iotrace_copy_comm(char *to)
{
	memcpy(to, current->comm, TASK_COMM_LEN);
}

#endif

#define IOTRACE_JOURNAL_HAS_FLAGS __is_defined(HAVE_JOURNAL_FLAGS)

/* Where jbd2 puts no flags on its writes, this tells whether the current task is its thread. */
static inline bool iotrace_is_unflagged_journal(void)
{
	return !IOTRACE_JOURNAL_HAS_FLAGS && (current->flags & PF_KTHREAD) &&
	       str_has_prefix(current->comm, "jbd2/");
}

#ifndef CONFIG_KRETPROBES
#undef get_kretprobe
#define get_kretprobe(ri) ((void)(ri), (struct kretprobe *)NULL)
#endif

/* Where the tracepoint is absent there is no prototype to check, and attaching fails. */
#ifndef HAVE_BLOCK_IO_START
#define check_trace_callback_type_block_io_start(probe) ((void)(probe))
#endif

#ifndef CONFIG_TRACEPOINTS
#define for_each_kernel_tracepoint(fn, data) ((void)(fn), (void)(data))
#define tracepoint_probe_register(...)	     (-EOPNOTSUPP)
#define tracepoint_probe_unregister(tp, ...) ((void)(tp), 0)
#endif

/*
 * When GCC changes the arguments of a static function it also changes the name,
 * so a kprobe fails to attach. Clang keeps the name, and a handler would follow
 * a wrong pointer.
 */
#define IOTRACE_STATIC_ARGS_HOLD IS_ENABLED(CONFIG_CC_IS_GCC)

#ifdef CONFIG_BLK_CGROUP

static inline bool iotrace_has_cgroups(void)
{
	return cgroup_subsys_on_dfl(io_cgrp_subsys);
}

/*
 * With interrupts off. The cgroup charged for @bio, or else the one that is charged
 * for @task's I/O. Either may be NULL, and so may the result.
 */
static inline struct cgroup *iotrace_io_cgroup(struct bio *bio, struct task_struct *task)
{
	struct cgroup_subsys_state *css = bio ? bio_blkcg_css(bio) : NULL;

	if (!css && task)
		css = task_css_check(task, io_cgrp_id, irqs_disabled());
	return css && iotrace_has_cgroups() ? css->cgroup : NULL;
}

#else

static inline bool iotrace_has_cgroups(void)
{
	return false;
}

static inline struct cgroup *iotrace_io_cgroup(struct bio *bio, struct task_struct *task)
{
	return NULL;
}

#endif

#ifdef HAVE_GENL_INFO_DUMP
#define iotrace_dump_attrs(cb) (genl_info_dump(cb)->attrs)
#else
#define iotrace_dump_attrs(cb) (genl_dumpit_info(cb)->attrs)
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

static inline struct timespec64 iotrace_inode_mtime(struct inode *inode)
{
#ifdef HAVE_INODE_MTIME
	return inode_get_mtime(inode);
#else
	return inode->i_mtime;
#endif
}

/* A group that gets permission events. Returns an ERR_PTR on failure. */
static inline struct fsnotify_group *iotrace_fsnotify_group(const struct fsnotify_ops *ops)
{
#ifdef HAVE_FSNOTIFY_FLAGS
	struct fsnotify_group *group = fsnotify_alloc_group(ops, 0);
#else
	struct fsnotify_group *group = fsnotify_alloc_group(ops);
#endif

#ifdef HAVE_FSNOTIFY_PRIORITY
	if (!IS_ERR(group))
		group->priority = FSNOTIFY_PRIO_CONTENT;
#endif
	return group;
}

#ifndef HAVE_DENTRY_ALIAS
#define IOTRACE_DENTRY_ALIAS d_u.d_alias
#else
#define IOTRACE_DENTRY_ALIAS d_alias
#endif

#ifdef HAVE_EXIT_GROUP_DEAD
#define IOTRACE_PROCESS_EXIT struct task_struct *task, bool group_dead
#else
#define IOTRACE_PROCESS_EXIT struct task_struct *task
#endif

/* The parameters of a uprobe's two callbacks. */
#ifdef HAVE_UPROBE_HANDLER_DATA
#define IOTRACE_UPROBE_HANDLER struct uprobe_consumer *consumer, struct pt_regs *regs, __u64 *data
#else
#define IOTRACE_UPROBE_HANDLER struct uprobe_consumer *consumer, struct pt_regs *regs
#endif

#ifdef HAVE_UPROBE_NOSYNC

#define IOTRACE_UPROBE_FILTER struct uprobe_consumer *consumer, struct mm_struct *mm

static inline struct uprobe *iotrace_uprobe_register(struct inode *inode, loff_t offset,
						     loff_t semaphore,
						     struct uprobe_consumer *consumer)
{
	return uprobe_register(inode, offset, semaphore, consumer);
}

static inline void iotrace_uprobe_unregister(struct uprobe *uprobe, struct inode *inode,
					     loff_t offset, struct uprobe_consumer *consumer)
{
	uprobe_unregister_nosync(uprobe, consumer);
}

#else

#define IOTRACE_UPROBE_FILTER \
	struct uprobe_consumer *consumer, enum uprobe_filter_ctx context, struct mm_struct *mm

static inline struct uprobe *iotrace_uprobe_register(struct inode *inode, loff_t offset,
						     loff_t semaphore,
						     struct uprobe_consumer *consumer)
{
	return ERR_PTR(uprobe_register_refctr(inode, offset, semaphore, consumer));
}

static inline void iotrace_uprobe_unregister(struct uprobe *uprobe, struct inode *inode,
					     loff_t offset, struct uprobe_consumer *consumer)
{
	uprobe_unregister(inode, offset, consumer);
}

/* Unregistering has waited for the handlers. */
static inline void uprobe_unregister_sync(void)
{
}

#endif

/* A cgroup of version 2 cannot be renamed, so its name lives as long as it does. */
static inline const char *iotrace_cgroup_name(struct cgroup *cgroup)
{
	return (const char __force *)cgroup->kn->name;
}

#endif
