/* SPDX-License-Identifier: GPL-2.0 */
/* The block layer. */
#ifndef IOTRACE_COMPAT_BLOCK_H
#define IOTRACE_COMPAT_BLOCK_H

#include <linux/backing-dev-defs.h>
#include <linux/blk-mq.h>
#include <linux/jhash.h>
#include <linux/uaccess.h>

#include "compat/kernel.h"

#if !HAVE_BLK_OPF_T
#define blk_opf_t unsigned int
#endif

#if HAVE_BLK_OP_IS_SCSI
#define iotrace_op_is_command(op) (blk_op_is_private(op) || blk_op_is_scsi(op))
#else
#define iotrace_op_is_command(op) ((op) == REQ_OP_DRV_IN || (op) == REQ_OP_DRV_OUT)
#endif

/* The parameters of tracepoints, each of which has lost its queue. */
#if HAVE_BIO_QUEUE_QUEUE
#define IOTRACE_BIO_QUEUE struct request_queue *queue, struct bio *bio
#else
#define IOTRACE_BIO_QUEUE struct bio *bio
#endif

#if HAVE_BIO_MERGE_QUEUE
#define IOTRACE_BIO_MERGE struct request_queue *queue, struct request *rq, struct bio *bio
#else
#define IOTRACE_BIO_MERGE struct bio *bio
#endif

#if HAVE_BIO_REMAP_QUEUE
#define IOTRACE_BIO_REMAP struct request_queue *queue, struct bio *bio, dev_t from, sector_t sector
#else
#define IOTRACE_BIO_REMAP struct bio *bio, dev_t from, sector_t sector
#endif

#if HAVE_GETRQ_QUEUE
#define IOTRACE_GETRQ struct request_queue *queue, struct bio *bio, int opf
#else
#define IOTRACE_GETRQ struct bio *bio
#endif

#if HAVE_SPLIT_QUEUE
#define IOTRACE_SPLIT struct request_queue *queue, struct bio *bio, unsigned int sector
#else
#define IOTRACE_SPLIT struct bio *bio, unsigned int sector
#endif

#if HAVE_RQ_EVENT_QUEUE
#define IOTRACE_RQ_EVENT struct request_queue *queue, struct request *rq
#else
#define IOTRACE_RQ_EVENT struct request *rq
#endif

#if HAVE_RQ_COMPLETE_ERRNO
#define IOTRACE_RQ_COMPLETE	 struct request *rq, int error, unsigned int bytes
#define iotrace_rq_status(error) errno_to_blk_status(error)
#else
#define IOTRACE_RQ_COMPLETE	 struct request *rq, blk_status_t error, unsigned int bytes
#define iotrace_rq_status(error) (error)
#endif

/* Where the tracepoint is absent there is no prototype to check, and attaching fails. */
#if !HAVE_BLOCK_IO_START
#define check_trace_callback_type_block_io_start(probe) ((void)(probe))
#endif

/* Whether a request's disk is its submitter's to name, and not its queue's. */
#define IOTRACE_RQ_NAMES_DISK (!HAVE_QUEUE_DISK)

/*
 * Which argument of blk_execute_rq() and blk_execute_rq_nowait() is the request. Where that names
 * its disk it has none yet, so neither is hooked.
 */
#if HAVE_EXECUTE_DISK
#define IOTRACE_EXECUTE_RQ 1
static_assert(__same_type(&blk_execute_rq_nowait,
			  void (*)(struct gendisk *, struct request *, int, rq_end_io_fn *)));
#else
#define IOTRACE_EXECUTE_RQ 0
static_assert(IOTRACE_RQ_NAMES_DISK ||
	      __same_type(&blk_execute_rq, blk_status_t (*)(struct request *, bool)));
static_assert(IOTRACE_RQ_NAMES_DISK || HAVE_EXECUTE_END_IO ||
	      __same_type(&blk_execute_rq_nowait, void (*)(struct request *, bool)));
#endif

/* Which argument of blk_insert_cloned_request() is the request. */
#if HAVE_INSERT_CLONED_QUEUE
#define IOTRACE_CLONE_RQ 1
#else
#define IOTRACE_CLONE_RQ 0
static_assert(__same_type(&blk_insert_cloned_request, blk_status_t (*)(struct request *)));
#endif

/* While that took a queue, it passed the accounting by if the queue kept no statistics. */
#define IOTRACE_CLONES_SKIP_ACCOUNTING HAVE_INSERT_CLONED_QUEUE

/* Whether drivers can end requests in a batch; and a walk over one. */
#if HAVE_END_REQUEST_BATCH
static_assert(__same_type(&blk_mq_end_request_batch, void (*)(struct io_comp_batch *)));
#define IOTRACE_ENDS_IN_BATCHES	   true
#define iotrace_batch_first(batch) rq_list_peek(&((struct io_comp_batch *)(batch))->req_list)
#define iotrace_batch_next(rq)	   ((rq)->rq_next)
#else
#define IOTRACE_ENDS_IN_BATCHES	   false
#define iotrace_batch_first(batch) ((void)(batch), NULL)
#define iotrace_batch_next(rq)	   ((void)(rq), NULL)
#endif

/* Whether blk_account_io_start() is global. That matters only to Clang, which may change others. */
#define IOTRACE_ACCOUNTING_IS_GLOBAL HAVE_GLOBAL_ACCOUNTING

/*
 * Whether a bio that is chained to another may end with no tracepoint. If it has one after all,
 * that is ignored. If it has none and this is false, the bio counts as lost.
 */
#define IOTRACE_CHAINS_END_UNTRACED HAVE_UNTRACED_CHAINS

/*
 * Whether device-mapper may count a write with a preflush once for each of its two steps. If it
 * does not, the audit only excuses that much more.
 */
#define IOTRACE_DM_COUNTS_PREFLUSH_TWICE (!HAVE_DM_PREFLUSH_ONCE)

/* Likewise, whether dm-multipath may count each request once more, in place of the path. */
#define IOTRACE_CLONES_COUNT_ABOVE (!HAVE_BIO_DISK && !HAVE_CLONES_BELOW)

/* Whether what device-mapper has held, such as dm-crypt's writes, goes down with no remap. */
#define IOTRACE_DM_HAS_NO_LATE_REMAP (!HAVE_DM_SUBMIT_REMAP)

/* Whether a device can lose its disk as its last file is closed, so that RCU does not keep that. */
#define IOTRACE_CLOSE_DROPS_DISK HAVE_EARLY_DISK_RELEASE

#if !HAVE_BPS_THROTTLED
#define BIO_BPS_THROTTLED BIO_THROTTLED
#endif

/* How far an iterator is into its element of a vector. */
#if HAVE_BVEC_DONE
#define iotrace_iter_done(iter) ((iter)->bi_bvec_done)
#else
#define iotrace_iter_done(iter) ((iter)->bi_offset)
#endif

#ifndef BIO_MAX_VECS
#define BIO_MAX_VECS BIO_MAX_PAGES
#endif

#if !HAVE_BIO_DISK

/* Whether a remap @from there is a stacked device's, and not that of the bio's own partition. */
#define iotrace_bio_comes_from_above(bio, from) ((bio)->bi_bdev->bd_dev != (from))

/* With interrupts off, for a submitted bio that has a disk: its partition's number, if it has one. */
static inline dev_t iotrace_bio_dev(struct bio *bio)
{
	return bio->bi_bdev->bd_dev;
}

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

/* With preemption off, for a submitted bio that has a disk. 0 for the whole disk. */
static inline u8 iotrace_bio_partition(struct bio *bio)
{
#if HAVE_BDEV_PARTNO
	return bdev_partno(bio->bi_bdev);
#else
	return bio->bi_bdev->bd_partno;
#endif
}

#else

#define iotrace_bio_comes_from_above(...) true
#define iotrace_bio_is_placed(bio)	  bio_sectors(bio)
#define iotrace_bio_disk(bio)		  ((bio)->bi_disk)

static inline void iotrace_bio_place(struct bio *bio, struct block_device *bdev)
{
	bio->bi_disk = bdev->bd_disk;
}

#if HAVE_HD_STRUCT
#define IOTRACE_PART		   struct hd_struct
#define iotrace_part_start(part)   ((part)->start_sect)
#define iotrace_part_sectors(part) READ_ONCE((part)->nr_sects)
#define iotrace_part_dev(part)	   part_devt(part)
#else
#define IOTRACE_PART		   struct block_device
#define iotrace_part_start(part)   get_start_sect(part)
#define iotrace_part_sectors(part) bdev_nr_sectors(part)
#define iotrace_part_dev(part)	   ((part)->bd_dev)
#endif

/* A bio has forgotten its partition by now, so this goes by its sector, as the statistics do. */
static inline u8 iotrace_bio_partition(struct bio *bio)
{
	struct disk_part_tbl *table =
		rcu_dereference_check(bio->bi_disk->part_tbl, irqs_disabled());
	int i, count = iotrace_bio_is_placed(bio) ? min(table->len, DISK_MAX_PARTS) : 0;

	for (i = 1; i < count; i++) {
		IOTRACE_PART *part = rcu_dereference_check(table->part[i], irqs_disabled());

		if (part &&
		    bio->bi_iter.bi_sector - iotrace_part_start(part) < iotrace_part_sectors(part))
			return i;
	}
	return 0;
}

static inline dev_t iotrace_bio_dev(struct bio *bio)
{
	struct disk_part_tbl *table =
		rcu_dereference_check(bio->bi_disk->part_tbl, irqs_disabled());
	u8 number = iotrace_bio_partition(bio);
	IOTRACE_PART *part = NULL;

	if (number < table->len)
		part = rcu_dereference_check(table->part[number], irqs_disabled());
	return part ? iotrace_part_dev(part) : disk_devt(bio->bi_disk);
}

#endif

/*
 * In the task that submits @bio. Whether a device does so, in the midst of another bio, and not a
 * file system of @type. Linux 5.15 to 5.17 have begun their list of such bios by the time that they
 * announce the first. There a device that the file system holds tells that it is the first.
 */
static inline bool iotrace_bio_is_nested(struct bio *bio, const struct file_system_type *type)
{
#if !HAVE_BIO_DISK && HAVE_BDEV_SUPER
	/* Beneath an overlay, the file system is of another type. Btrfs does not set bd_super. */
	return current->bio_list && READ_ONCE(bio->bi_bdev->bd_holder) != type &&
	       !READ_ONCE(bio->bi_bdev->bd_super);
#else
	return current->bio_list;
#endif
}

/* Whether a driver can take a page in a call of rw_page, with no bio. */
#define IOTRACE_HAS_RW_PAGE HAVE_RW_PAGE

#if HAVE_RW_PAGE
static_assert(__same_type(&bdev_read_page,
			  int (*)(struct block_device *, sector_t, struct page *)));
static_assert(__same_type(&bdev_write_page, int (*)(struct block_device *, sector_t, struct page *,
						    struct writeback_control *)));
#endif

/* How many bytes a call of rw_page for @page moves; 0 if @bdev takes no such call. */
static inline unsigned int iotrace_rw_page_size(struct block_device *bdev, struct page *page)
{
#if HAVE_RW_PAGE
	return bdev->bd_disk->fops->rw_page ? thp_size(page) : 0;
#else
	return 0;
#endif
}

/* With RCU held; NULL if it has none. */
static inline struct gendisk *iotrace_rq_disk(struct request *rq)
{
#if IOTRACE_RQ_NAMES_DISK
	/* The submitter keeps the disk. /dev/sg names one that is none, and that has no queue. */
	struct gendisk *disk = rq->rq_disk;

	return disk && disk->queue == rq->q ? disk : NULL;
#else
	/* A queue can lose its disk while a command is in flight, but RCU frees a disk. */
	return READ_ONCE(rq->q->disk);
#endif
}

/* Tells a disk from earlier ones with its device number. */
static inline u64 iotrace_disk_sequence(struct gendisk *disk)
{
#if HAVE_DISKSEQ
	return READ_ONCE(disk->diskseq);
#else
	/* A hidden disk's bdi has no ID. */
	return disk->queue->backing_dev_info->id ?: jhash(disk->disk_name, DISK_NAME_LEN, 0);
#endif
}

#if HAVE_BLK_MQ_TAGS

/* The request that holds a @tag of the scheduler's or of the driver's; or NULL. */
static inline struct request *iotrace_rq_of_tag(struct blk_mq_hw_ctx *hctx, bool scheduled,
						unsigned int tag)
{
	struct blk_mq_tags *tags = scheduled ? hctx->sched_tags : hctx->tags;

	return tags && tag < tags->nr_tags ? tags->static_rqs[tag] : NULL;
}

#else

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

#endif

/*
 * Where the block layer encrypts before it submits, it submits copies of a bio, whose private
 * word is that bio. Returns the bio if @copy is such a one, and else NULL.
 */
static inline struct bio *iotrace_bio_plaintext(struct bio *copy)
{
#if HAVE_CRYPTO_SUBMIT && defined(CONFIG_BLK_INLINE_ENCRYPTION_FALLBACK)
	struct bio *plain = copy->bi_private;
	struct block_device *bdev;
	struct bio_crypt_ctx *context;

	if (copy->bi_pool == &fs_bio_set || !virt_addr_valid(plain) || copy->bi_crypt_context ||
	    bio_flagged(copy, BIO_CLONED) || get_kernel_nofault(bdev, &plain->bi_bdev) ||
	    bdev != copy->bi_bdev || get_kernel_nofault(context, &plain->bi_crypt_context))
		return NULL;
	return context ? plain : NULL;
#else
	return NULL;
#endif
}

#endif
