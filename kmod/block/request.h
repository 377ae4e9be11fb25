/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the block layer's requests in the terms of a record. Any context; no lock. */
#ifndef IOTRACE_BLOCK_REQUEST_H
#define IOTRACE_BLOCK_REQUEST_H

#include <linux/iotrace_record.h>

#include "compat/block.h"
#include "core/filter.h"

/* Each bio of a request adds a sector or a segment, so this is past any real limit. */
#define IOTRACE_MAX_BIOS 65536

static inline enum iotrace_op iotrace_opf_op(blk_opf_t opf)
{
	switch (opf & REQ_OP_MASK) {
	case REQ_OP_READ:
		return IOTRACE_OP_READ;
	case REQ_OP_WRITE:
		return IOTRACE_OP_WRITE;
	case REQ_OP_FLUSH:
		return IOTRACE_OP_FLUSH;
	case REQ_OP_DISCARD:
		return IOTRACE_OP_DISCARD;
	case REQ_OP_WRITE_ZEROES:
		return IOTRACE_OP_WRITE_ZEROES;
	case REQ_OP_SECURE_ERASE:
		return IOTRACE_OP_SECURE_ERASE;
	case REQ_OP_ZONE_OPEN:
		return IOTRACE_OP_ZONE_OPEN;
	case REQ_OP_ZONE_CLOSE:
		return IOTRACE_OP_ZONE_CLOSE;
	case REQ_OP_ZONE_FINISH:
		return IOTRACE_OP_ZONE_FINISH;
	case REQ_OP_ZONE_APPEND:
		return IOTRACE_OP_ZONE_APPEND;
	case REQ_OP_ZONE_RESET:
		return IOTRACE_OP_ZONE_RESET;
	case REQ_OP_ZONE_RESET_ALL:
		return IOTRACE_OP_ZONE_RESET_ALL;
	default:
		return iotrace_op_is_command(opf & REQ_OP_MASK) ? IOTRACE_OP_PASSTHROUGH :
								  IOTRACE_OP_OTHER;
	}
}

static inline u16 iotrace_opf_flags(blk_opf_t opf)
{
	return (opf & REQ_SYNC ? IOTRACE_IO_SYNC : 0) | (opf & REQ_FUA ? IOTRACE_IO_FUA : 0) |
	       (opf & REQ_META ? IOTRACE_IO_META : 0) |
	       (opf & REQ_RAHEAD ? IOTRACE_IO_READAHEAD : 0);
}

/* A write with no data is how a flush is asked for. The flush is a request of its own. */
static inline bool iotrace_opf_is_empty(blk_opf_t opf, unsigned int bytes)
{
	return (opf & REQ_OP_MASK) == REQ_OP_WRITE && !bytes;
}

/* One that only describes a call of rw_page, whose page is about to be under writeback. */
static inline bool iotrace_bio_is_made_up(const struct bio *bio)
{
	return IOTRACE_HAS_RW_PAGE && bio->bi_private == bio && !bio->bi_end_io;
}

/* The block layer's own flush request, which no task submits. */
static inline bool iotrace_rq_is_flush(const struct request *rq)
{
	return req_op(rq) == REQ_OP_FLUSH && (rq->rq_flags & RQF_FLUSH_SEQ);
}

/* The first request that waits for @flush, which borrows its tag. It stays until the flush ends. */
static inline struct request *iotrace_rq_flush_waiter(const struct request *flush)
{
	bool scheduled = flush->internal_tag >= 0;

	return iotrace_rq_of_tag(flush->mq_hctx, scheduled,
				 scheduled ? flush->internal_tag : flush->tag);
}

/* Made by dm-multipath, in whichever task happens to run its queue. */
static inline bool iotrace_rq_is_clone(struct request *rq)
{
	return rq->end_io && !blk_rq_is_passthrough(rq) && !(rq->rq_flags & RQF_FLUSH_SEQ);
}

static __always_inline bool iotrace_rq_is_handed_down(struct request *rq)
{
	struct gendisk *disk;
	bool is_handed_down;

	rcu_read_lock_sched_notrace();
	disk = iotrace_rq_disk(rq);
	is_handed_down = disk && iotrace_disk_hands_down(disk);
	rcu_read_unlock_sched_notrace();
	return is_handed_down;
}

/* Of a bio that is being submitted. */
static __always_inline bool iotrace_bio_is_handed_down(struct bio *bio)
{
	struct gendisk *disk = iotrace_bio_disk(bio);

	return disk && iotrace_disk_hands_down(disk);
}

/* Only a scheduler merges one request into another, and not a flush, a command or a clone. */
static inline bool iotrace_rq_may_be_merged(struct request *rq)
{
	return rq->q->elevator && rq->bio && !rq->end_io && !op_is_flush(rq->cmd_flags) &&
	       !blk_rq_is_passthrough(rq);
}

/* A write in a flush sequence completes twice: for its data, and after its flush. */
static inline bool iotrace_rq_ends_with(struct request *rq, unsigned int bytes)
{
	if ((rq->rq_flags & RQF_FLUSH_SEQ) && req_op(rq) != REQ_OP_FLUSH)
		return false;
	return !rq->bio || bytes >= blk_rq_bytes(rq);
}

/* Some drivers complete all of the data and then end the request: a second, empty completion. */
static inline bool iotrace_rq_is_spent(struct request *rq)
{
	return !rq->bio && !blk_rq_is_passthrough(rq) && req_op(rq) != REQ_OP_FLUSH;
}

#endif
