/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The short way for a plain I/O: a read or a direct write that a program's thread submits for
 * itself, to a disk with requests, and that stays one bio in one request.
 *
 * It has no origin. It takes an entry in the table when its bio is queued, and keeps that to its
 * end. The next bio at the address gets the entry back as it was, and so mostly finds its owner
 * filled in. Once an I/O turns out not to be plain, it is given the origin and the entry that it
 * would have had by then, and the rest of block/ never learns of it.
 *
 * Only for the tracepoint engine. Nothing here takes a lock, and each function runs in the context
 * of its hook. A step returns false if it has left the I/O to pairing.h.
 */
#ifndef IOTRACE_BLOCK_PLAIN_H
#define IOTRACE_BLOCK_PLAIN_H

#include "block/io.h"

/* @bio is split or merged before it has a request. */
void iotrace_plain_divert(struct iotrace_trace *trace, struct bio *bio);
/* It ends before it has one. */
void iotrace_plain_fail(struct iotrace_trace *trace, struct bio *bio);

/* The rest need preemption off, and a disk that has passed iotrace_block_sift(). */

/* In the task that submits @bio. */
bool iotrace_plain_queue(struct iotrace_trace *trace, struct bio *bio, struct gendisk *disk);
/* @bio may be plain so far. @rq is NULL until its start has been seen. */
void iotrace_plain_leave(struct iotrace_trace *trace, struct bio *bio, struct request *rq);
/* Any of @rq's bios may be plain so far. */
void iotrace_plain_leave_request(struct iotrace_trace *trace, struct request *rq);

/* With IOTRACE_F_SUBMITS. */
void iotrace_plain_submit(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
			  struct bio *bio);

/* It looks only where nearly all entries are. */
static __always_inline struct iotrace_inflight_entry *iotrace_plain_peek(
	struct iotrace_trace *trace, struct bio *bio, enum iotrace_plain_stage stage)
{
	unsigned long key = (unsigned long)bio + IOTRACE_KEY_PLAIN;
	struct iotrace_inflight_entry *entry =
		iotrace_inflight_search(iotrace_inflight_set(iotrace_inflight(trace), key, 0), key);

	return likely(entry && entry->stage == stage) ? entry : NULL;
}

/* The current task has made a request for @bio, which may be NULL. */
static __always_inline bool iotrace_plain_start(struct iotrace_trace *trace, struct bio *bio)
{
	struct iotrace_inflight_entry *entry = iotrace_plain_peek(trace, bio, IOTRACE_PLAIN_QUEUED);

	if (unlikely(!entry || entry->io.tid != current->pid ||
		     entry->sleeps != (u32)current->nvcsw ||
		     entry->io.bytes != bio->bi_iter.bi_size))
		return false;
	WRITE_ONCE(entry->stage, IOTRACE_PLAIN_STARTED);
	WRITE_ONCE(entry->io.start_ns, iotrace_now());
	if (unlikely(trace->config->flags & IOTRACE_F_SUBMITS))
		iotrace_plain_submit(trace, entry, bio);
	return true;
}

static __always_inline bool iotrace_plain_issue(struct iotrace_trace *trace, struct request *rq)
{
	struct iotrace_inflight_entry *entry =
		iotrace_plain_peek(trace, rq->bio, IOTRACE_PLAIN_STARTED);

	if (unlikely(!entry || entry->io.bytes != blk_rq_bytes(rq)))
		return false;
	WRITE_ONCE(entry->stage, IOTRACE_PLAIN_ISSUED);
	entry->io.issue_ns = iotrace_now();
	return true;
}

/* @bytes of @rq have succeeded. */
static __always_inline bool iotrace_plain_complete(struct iotrace_trace *trace, struct request *rq,
						   unsigned int bytes, struct gendisk *disk)
{
	struct iotrace_inflight_entry *entry =
		iotrace_plain_peek(trace, rq->bio, IOTRACE_PLAIN_ISSUED);
	unsigned long flags;

	if (unlikely(!entry || entry->io.bytes != blk_rq_bytes(rq) || bytes < entry->io.bytes))
		return false;
	local_irq_save(flags);
	iotrace_io_see(trace, disk, REQ_OP_READ, bytes);
	iotrace_io_end(trace, entry, disk, true);
	local_irq_restore(flags);
	iotrace_inflight_release(iotrace_inflight(trace), entry);
	return true;
}

#endif
