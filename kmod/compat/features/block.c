// SPDX-License-Identifier: GPL-2.0
/* The probes for compat/block.h. */
#include <linux/blk-crypto.h>
#include <linux/blk-mq.h>
#include <linux/device-mapper.h>
#include <trace/events/block.h>

#include "probe.h"

PROBE_NAME(HAVE_BDEV_PARTNO, bdev_partno);
PROBE_NAME(HAVE_BLK_OP_IS_SCSI, blk_op_is_scsi);
PROBE_NAME(HAVE_BLK_OPF_T, blk_opf_t);
PROBE_NAME(HAVE_BLOCK_IO_START, trace_block_io_start);
PROBE_NAME(HAVE_BPS_THROTTLED, BIO_BPS_THROTTLED);
PROBE_NAME(HAVE_CRYPTO_SUBMIT, blk_crypto_submit_bio);
PROBE_NAME(HAVE_DIRTY_BUFFER, trace_block_dirty_buffer);
PROBE_NAME(HAVE_DM_SUBMIT_REMAP, dm_submit_bio_remap);
PROBE_NAME(HAVE_END_REQUEST_BATCH, blk_mq_end_request_batch);
PROBE_NAME(HAVE_RW_PAGE, bdev_read_page);

PROBE_STRUCT(HAVE_BLK_MQ_TAGS, blk_mq_tags);
PROBE_STRUCT(HAVE_HD_STRUCT, hd_struct);

PROBE_MEMBER(HAVE_BDEV_SUPER, block_device, bd_super);
PROBE_MEMBER(HAVE_BIO_DISK, bio, bi_disk);
PROBE_MEMBER(HAVE_BVEC_DONE, bvec_iter, bi_bvec_done);
PROBE_MEMBER(HAVE_DISKSEQ, gendisk, diskseq);
PROBE_MEMBER(HAVE_QUEUE_DISK, request_queue, disk);

PROBE_TYPE(HAVE_BIO_QUEUE_QUEUE, &trace_block_bio_queue,
	   void (*)(struct request_queue *, struct bio *));
PROBE_TYPE(HAVE_BIO_MERGE_QUEUE, &trace_block_bio_backmerge,
	   void (*)(struct request_queue *, struct request *, struct bio *));
PROBE_TYPE(HAVE_BIO_REMAP_QUEUE, &trace_block_bio_remap,
	   void (*)(struct request_queue *, struct bio *, dev_t, sector_t));
PROBE_TYPE(HAVE_GETRQ_QUEUE, &trace_block_getrq,
	   void (*)(struct request_queue *, struct bio *, int));
PROBE_TYPE(HAVE_SPLIT_QUEUE, &trace_block_split,
	   void (*)(struct request_queue *, struct bio *, unsigned int));
PROBE_TYPE(HAVE_RQ_EVENT_QUEUE, &trace_block_rq_issue,
	   void (*)(struct request_queue *, struct request *));
PROBE_TYPE(HAVE_RQ_COMPLETE_ERRNO, &trace_block_rq_complete,
	   void (*)(struct request *, int, unsigned int));

PROBE_TYPE(HAVE_EXECUTE_DISK, &blk_execute_rq,
	   blk_status_t (*)(struct gendisk *, struct request *, int));
PROBE_TYPE(HAVE_EXECUTE_END_IO, &blk_execute_rq_nowait,
	   void (*)(struct request *, bool, rq_end_io_fn *));
PROBE_TYPE(HAVE_INSERT_CLONED_QUEUE, &blk_insert_cloned_request,
	   blk_status_t (*)(struct request_queue *, struct request *));

/*
 * No header shows these ways of older kernels, so each goes by a name that changed in the same
 * release. compat/block.h says what follows if a vendor has taken one change without the other.
 */
PROBE_NAME(HAVE_GLOBAL_ACCOUNTING, blk_qc_t_to_tag);
PROBE_NAME(HAVE_UNTRACED_CHAINS, blk_rq_is_scsi);
PROBE_NAME(HAVE_EARLY_DISK_RELEASE, bdgrab);
PROBE_NAME(HAVE_DM_PREFLUSH_ONCE, bdev_start_io_acct);
PROBE_NAME(HAVE_CLONES_BELOW, bio_alloc_clone);
