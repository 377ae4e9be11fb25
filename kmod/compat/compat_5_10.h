/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Linux 5.10, in the terms of later kernels. compat.h includes it, and says what
 * each function whose name begins with iotrace_ is for.
 */
#ifndef IOTRACE_COMPAT_COMPAT_5_10_H
#define IOTRACE_COMPAT_COMPAT_5_10_H

#include <linux/backing-dev-defs.h>
#include <linux/irq_work.h>
#include <linux/jhash.h>
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/uaccess.h>

#define blk_opf_t	  unsigned int
#define get_kretprobe(ri) ((ri)->rp)
#define VM_UFFD_MINOR	  0
#define read_folio	  readpage

#ifndef IRQ_WORK_INIT_HARD
#define IRQ_WORK_INIT_HARD(fn) \
	((struct irq_work){ .flags = ATOMIC_INIT(IRQ_WORK_HARD_IRQ), .func = (fn) })
#endif

static inline struct vm_area_struct *vma_lookup(struct mm_struct *mm, unsigned long address)
{
	struct vm_area_struct *vma = find_vma(mm, address);

	return vma && vma->vm_start <= address ? vma : NULL;
}

/* A folio is a page that is no tail. */
struct folio {
	struct page page;
};

#define page_folio(any)		     ((struct folio *)compound_head(any))
#define folio_mapping(folio)	     page_mapping(&(folio)->page)
#define folio_pos(folio)	     page_offset(&(folio)->page)
#define folio_page_idx(folio, any)   ((any) - &(folio)->page)
#define folio_test_locked(folio)     PageLocked(&(folio)->page)
#define folio_test_uptodate(folio)   PageUptodate(&(folio)->page)
#define folio_test_writeback(folio)  PageWriteback(&(folio)->page)
#define folio_test_swapbacked(folio) PageSwapBacked(&(folio)->page)

#ifdef CONFIG_BLK_CGROUP
static inline struct cgroup_subsys_state *bio_blkcg_css(struct bio *bio)
{
	return bio->bi_blkg ? &bio->bi_blkg->blkcg->css : NULL;
}
#endif

/* Process context. The walk is as long as there are cgroups. */
static inline struct cgroup *cgroup_get_from_id(u64 id)
{
	struct cgroup_subsys_state *css;
	struct cgroup *found = NULL;

	rcu_read_lock();
	css_for_each_descendant_pre(css, &cgrp_dfl_root.cgrp.self) {
		if (!css_tryget_online(css))
			continue;
		if (cgroup_id(css->cgroup) == id) {
			found = css->cgroup;
			break;
		}
		css_put(css);
	}
	rcu_read_unlock();
	return found;
}

#define IOTRACE_RELAY_CONST
#define IOTRACE_BIO_QUEUE	   struct request_queue *queue, struct bio *bio
#define IOTRACE_GETRQ		   struct request_queue *queue, struct bio *bio, int opf
#define IOTRACE_BIO_MERGE	   struct request_queue *queue, struct request *rq, struct bio *bio
#define IOTRACE_RQ_COMPLETE	   struct request *rq, int error, unsigned int bytes
#define iotrace_rq_status(error)   errno_to_blk_status(error)
#define IOTRACE_DIRTY		   struct page *page, struct address_space *mapping
#define IOTRACE_DIRTY_NAME	   "writeback_dirty_page"
#define IOTRACE_FTRACE_REGS	   struct pt_regs *regs
#define iotrace_op_is_command(op)  (blk_op_is_private(op) || blk_op_is_scsi(op))
#define iotrace_bio_disk(bio)	   ((bio)->bi_disk)
#define iotrace_bio_is_placed(bio) bio_sectors(bio)

#define check_trace_callback_type_writeback_dirty_folio \
	check_trace_callback_type_writeback_dirty_page

static inline void iotrace_bio_place(struct bio *bio, struct block_device *bdev)
{
	bio->bi_disk = bdev->bd_disk;
}

/* The submitter keeps the disk. /dev/sg names one that is none, and that has no queue. */
static inline struct gendisk *iotrace_rq_disk(struct request *rq)
{
	struct gendisk *disk = rq->rq_disk;

	return disk && disk->queue == rq->q ? disk : NULL;
}

/* A bio has forgotten its partition by now, so this goes by its sector, as the statistics do. */
static inline u8 iotrace_bio_partition(struct bio *bio)
{
	struct disk_part_tbl *table =
		rcu_dereference_check(bio->bi_disk->part_tbl, irqs_disabled());
	int i, count = iotrace_bio_is_placed(bio) ? min(table->len, DISK_MAX_PARTS) : 0;

	for (i = 1; i < count; i++) {
		struct hd_struct *part = rcu_dereference_check(table->part[i], irqs_disabled());

		if (part && bio->bi_iter.bi_sector - part->start_sect < READ_ONCE(part->nr_sects))
			return i;
	}
	return 0;
}

/* A hidden disk's bdi has no ID. */
static inline u64 iotrace_disk_sequence(struct gendisk *disk)
{
	return disk->queue->backing_dev_info->id ?: jhash(disk->disk_name, DISK_NAME_LEN, 0);
}

/* The shape of struct blk_mq_tags, which is private. */
struct iotrace_tags {
	unsigned int count;
	unsigned int unused_numbers[2];
	void *unused_pointers[2];
	struct sbitmap_queue unused_maps[2];
	struct request **issued;
	struct request **all;
};

/* Nothing checks that shape when we compile, so whatever it yields must prove itself. */
static inline struct request *iotrace_rq_of_tag(struct blk_mq_hw_ctx *hctx, bool scheduled,
						unsigned int tag)
{
	struct iotrace_tags *tags = (void *)(scheduled ? hctx->sched_tags : hctx->tags);
	struct request **all, *rq;
	struct blk_mq_hw_ctx *its_hctx;
	unsigned int count;
	int its_tag;

	if (!tags || get_kernel_nofault(count, &tags->count) || tag >= count ||
	    get_kernel_nofault(all, &tags->all) || get_kernel_nofault(rq, &all[tag]) || !rq ||
	    get_kernel_nofault(its_hctx, &rq->mq_hctx) ||
	    get_kernel_nofault(its_tag, scheduled ? &rq->internal_tag : &rq->tag))
		return NULL;
	return its_hctx == hctx && its_tag == tag ? rq : NULL;
}

/* What follows the NUL is the rest of an earlier name. */
static inline void iotrace_copy_comm(char *to)
{
	size_t len = strnlen(current->comm, TASK_COMM_LEN);

	memset(to, 0, TASK_COMM_LEN);
	memcpy(to, current->comm, len);
}

#endif
