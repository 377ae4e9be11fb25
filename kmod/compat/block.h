/* SPDX-License-Identifier: GPL-2.0 */
/* The block layer. */
#ifndef IOTRACE_COMPAT_BLOCK_H
#define IOTRACE_COMPAT_BLOCK_H

#include <linux/backing-dev-defs.h>
#include <linux/blk-mq.h>
#include <linux/jhash.h>
#include <linux/uaccess.h>

#include "compat/kernel.h"

#ifndef HAVE_BLK_OPF_T
#define blk_opf_t unsigned int
#endif

#ifdef HAVE_BLK_OP_IS_SCSI
#define iotrace_op_is_command(op) (blk_op_is_private(op) || blk_op_is_scsi(op))
#else
#define iotrace_op_is_command(op) ((op) == REQ_OP_DRV_IN || (op) == REQ_OP_DRV_OUT)
#endif

/* The parameters of tracepoints. */
#ifdef HAVE_BIO_TRACE_QUEUE
#define IOTRACE_BIO_QUEUE struct request_queue *queue, struct bio *bio
#define IOTRACE_GETRQ	  struct request_queue *queue, struct bio *bio, int opf
#define IOTRACE_BIO_MERGE struct request_queue *queue, struct request *rq, struct bio *bio
#else
#define IOTRACE_BIO_QUEUE struct bio *bio
#define IOTRACE_GETRQ	  struct bio *bio
#define IOTRACE_BIO_MERGE struct bio *bio
#endif

#ifdef HAVE_RQ_COMPLETE_ERRNO
#define IOTRACE_RQ_COMPLETE	 struct request *rq, int error, unsigned int bytes
#define iotrace_rq_status(error) errno_to_blk_status(error)
#else
#define IOTRACE_RQ_COMPLETE	 struct request *rq, blk_status_t error, unsigned int bytes
#define iotrace_rq_status(error) (error)
#endif

/* Where the tracepoint is absent there is no prototype to check, and attaching fails. */
#ifndef HAVE_BLOCK_IO_START
#define check_trace_callback_type_block_io_start(probe) ((void)(probe))
#endif

/* Whether blk_execute_rq() and blk_execute_rq_nowait() take the request first. */
#define IOTRACE_EXECUTE_TAKES_RQ __is_defined(HAVE_EXECUTE_RQ_ALONE)

/* Whether blk_insert_cloned_request() takes a queue before the request. */
#ifdef HAVE_INSERT_CLONED_QUEUE
#define IOTRACE_CLONE_TAKES_QUEUE true
#else
#define IOTRACE_CLONE_TAKES_QUEUE false
static_assert(__same_type(&blk_insert_cloned_request, blk_status_t (*)(struct request *)));
#endif

/*
 * Two probes test a prototype, so they also fail if a later kernel changes it. A hook would then
 * be left out unnoticed. Both functions had their present form before bio_blkcg_css() came.
 */
static_assert(!__is_defined(HAVE_BIO_BLKCG_CSS) ||
	      (__is_defined(HAVE_END_REQUEST_BATCH) && __is_defined(HAVE_EXECUTE_RQ_ALONE)));

/* Whether drivers can end requests in a batch; and a walk over one. */
#ifdef HAVE_END_REQUEST_BATCH
#define IOTRACE_ENDS_IN_BATCHES	   true
#define iotrace_batch_first(batch) rq_list_peek(&((struct io_comp_batch *)(batch))->req_list)
#define iotrace_batch_next(rq)	   ((rq)->rq_next)
#else
#define IOTRACE_ENDS_IN_BATCHES	   false
#define iotrace_batch_first(batch) ((void)(batch), NULL)
#define iotrace_batch_next(rq)	   ((void)(rq), NULL)
#endif

/*
 * No header that a module has shows these two, so each goes by the probe of a change that came
 * at about its time. The first: blk_account_io_start() is global, and every request but some
 * clones passes through it. The second: a bio that is chained to another ends with no tracepoint.
 */
#define IOTRACE_ACCOUNTING_IS_GLOBAL (!IOTRACE_ENDS_IN_BATCHES)
#define IOTRACE_CHAINS_END_UNTRACED  __is_defined(HAVE_BIO_DISK)

/* Likewise: whether device-mapper counts a write with a preflush once for each of its two steps. */
#define IOTRACE_DM_COUNTS_PREFLUSH_TWICE (!__is_defined(HAVE_BIO_BLKCG_CSS))

/* These two likewise: whether dm-crypt's writes go down with no remap, and io.max's entrance. */
#define IOTRACE_CRYPT_HAS_NO_REMAP __is_defined(HAVE_BIO_DISK)
#define IOTRACE_THROTTLE_NAME	   (__is_defined(HAVE_BIO_DISK) ? "blk_throtl_bio" : "__blk_throtl_bio")

/* Whether a device loses its disk as its last file is closed, so that RCU does not keep that. */
#define IOTRACE_CLOSE_DROPS_DISK __is_defined(HAVE_BIO_DISK)

#ifdef HAVE_BIO_DISK
#define BIO_BPS_THROTTLED BIO_THROTTLED
#endif

/* How far an iterator is into its element of a vector. */
#ifdef HAVE_BVEC_DONE
#define iotrace_iter_done(iter) ((iter)->bi_bvec_done)
#else
#define iotrace_iter_done(iter) ((iter)->bi_offset)
#endif

#ifndef BIO_MAX_VECS
#define BIO_MAX_VECS BIO_MAX_PAGES
#endif

#ifndef HAVE_BIO_DISK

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

/* With interrupts off, for a submitted bio that has a disk. 0 for the whole disk. */
static inline u8 iotrace_bio_partition(struct bio *bio)
{
#ifdef HAVE_BDEV_PARTNO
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

static inline dev_t iotrace_bio_dev(struct bio *bio)
{
	struct disk_part_tbl *table =
		rcu_dereference_check(bio->bi_disk->part_tbl, irqs_disabled());
	u8 number = iotrace_bio_partition(bio);
	struct hd_struct *part = NULL;

	if (number < table->len)
		part = rcu_dereference_check(table->part[number], irqs_disabled());
	return part ? part_devt(part) : disk_devt(bio->bi_disk);
}

#endif

/* Whether a driver can take a page in a call of rw_page, with no bio. */
#define IOTRACE_HAS_RW_PAGE __is_defined(HAVE_RW_PAGE)

#ifdef HAVE_RW_PAGE
static_assert(__same_type(&bdev_read_page,
			  int (*)(struct block_device *, sector_t, struct page *)));
static_assert(__same_type(&bdev_write_page, int (*)(struct block_device *, sector_t, struct page *,
						    struct writeback_control *)));
#endif

/* How many bytes a call of rw_page for @page moves; 0 if @bdev takes no such call. */
static inline unsigned int iotrace_rw_page_size(struct block_device *bdev, struct page *page)
{
#ifdef HAVE_RW_PAGE
	return bdev->bd_disk->fops->rw_page ? thp_size(page) : 0;
#else
	return 0;
#endif
}

/* Whether a request's disk is its submitter's to name, and not its queue's. */
#define IOTRACE_RQ_NAMES_DISK __is_defined(HAVE_RQ_DISK)

/* With RCU held; NULL if it has none. */
static inline struct gendisk *iotrace_rq_disk(struct request *rq)
{
#ifdef HAVE_RQ_DISK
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
#ifdef HAVE_DISKSEQ
	return READ_ONCE(disk->diskseq);
#else
	/* A hidden disk's bdi has no ID. */
	return disk->queue->backing_dev_info->id ?: jhash(disk->disk_name, DISK_NAME_LEN, 0);
#endif
}

#ifdef HAVE_BLK_MQ_TAGS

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
#if defined(HAVE_CRYPTO_SUBMIT) && defined(CONFIG_BLK_INLINE_ENCRYPTION_FALLBACK)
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
