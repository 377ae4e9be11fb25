// SPDX-License-Identifier: GPL-2.0
/*
 * Pairs each request's start with its end.
 *
 * A start takes an entry in the table, with the owner. The entry is keyed by the
 * request, or "parked" under the request's first bio if the request is not known
 * yet or may be merged into another. The first issue gathers what is parked under
 * its bios and keeps the earliest, so a row needs no hook for merges.
 *
 * What every request goes through is inlined, and the rest is kept out of its way.
 */
#include "block/charge.h"
#include "block/io.h"
#include "block/pairing.h"
#include "block/request.h"
#include "compat/block.h"
#include "core/clock.h"
#include "core/filter.h"
#include "core/irq.h"

/*
 * Frees an entry whose key has a new user. Either its end was missed, or it never
 * had one: it was merged, or device-mapper dropped a clone that the disk was too busy for.
 */
static noinline void block_drop_stale(struct iotrace_trace *trace,
				      struct iotrace_inflight_entry *entry)
{
	if (iotrace_block(trace)->engine.can_miss_ends && entry->has_extent && !entry->empty)
		iotrace_io_count_missed(trace, entry);
	else if (!entry->empty && !entry->is_clone)
		iotrace_block_count(trace, merged_entries);
	iotrace_io_drop_submit(trace, entry);
	iotrace_inflight_release(iotrace_inflight(trace), entry);
}

static noinline void block_forget(struct iotrace_trace *trace, const void *key)
{
	struct iotrace_inflight_entry *entry = iotrace_inflight_find(iotrace_inflight(trace), key);

	if (unlikely(entry))
		block_drop_stale(trace, entry);
}

static __always_inline void block_set_op(struct iotrace_inflight_entry *entry, blk_opf_t opf,
					 unsigned int bytes)
{
	blk_opf_t kind = opf & REQ_OP_MASK;

	entry->io.flags |= iotrace_opf_flags(opf);
	entry->io.bytes = bytes;
	if (likely((kind == REQ_OP_READ || kind == REQ_OP_WRITE) && bytes)) {
		entry->io.op = kind == REQ_OP_WRITE ? IOTRACE_OP_WRITE : IOTRACE_OP_READ;
		return;
	}
	entry->io.op = iotrace_opf_op(opf);
	entry->empty = iotrace_opf_is_empty(opf, bytes);
	if (entry->io.op == IOTRACE_OP_FLUSH || entry->io.op == IOTRACE_OP_PASSTHROUGH ||
	    entry->empty)
		entry->io.flags |= IOTRACE_IO_NO_SECTOR;
}

/* At every issue, since a request that was requeued can be merged with again. */
static __always_inline void block_set_extent(struct iotrace_trace *trace,
					     struct iotrace_inflight_entry *entry,
					     struct request *rq)
{
	if (entry->io.flags & IOTRACE_IO_ORIGIN)
		iotrace_charge_issue(trace, entry, rq);
	if (likely(!entry->done))
		entry->io.sector = entry->io.flags & IOTRACE_IO_NO_SECTOR ? 0 : blk_rq_pos(rq);
	entry->io.bytes = entry->done + blk_rq_bytes(rq);
	entry->has_extent = true;
}

/* @rq is NULL if it is not known yet. @may_merge: it may never end as a request of its own. */
static __always_inline void block_begin(struct iotrace_trace *trace, struct gendisk *disk,
					struct request *rq, struct bio *bio, bool may_merge)
{
	dev_t dev = disk_devt(disk);
	const void *key = rq && !may_merge ? (void *)rq : bio;
	blk_opf_t opf = rq ? rq->cmd_flags : bio->bi_opf;
	unsigned int bytes = bio ? bio->bi_iter.bi_size : 0;
	struct iotrace_inflight_entry *entry =
		iotrace_inflight_reclaim(iotrace_inflight(trace), key);

	if (likely(entry)) {
		iotrace_io_init(trace, entry, dev);
	} else {
		block_forget(trace, key);
		entry = iotrace_io_claim(trace, key, dev);
	}
	if (unlikely(!entry)) {
		if (!iotrace_opf_is_empty(opf, bytes))
			iotrace_block_count(trace, untracked);
		/* Or it would also count as being held. */
		if (bio && iotrace_bio_disk(bio) &&
		    READ_ONCE(iotrace_block(trace)->engine.follows_bios))
			iotrace_origin_begun(trace, bio);
		return;
	}
	entry->io.sector = bio ? bio->bi_iter.bi_sector : 0;
	if (unlikely(rq && iotrace_rq_is_clone(rq))) {
		entry->is_clone = true;
		entry->io.flags |= IOTRACE_IO_NO_OWNER;
	}
	block_set_op(entry, opf, bytes);
	iotrace_io_begin(trace, entry, bio);
}

void __iotrace_block_start(struct iotrace_trace *trace, struct request *rq, struct gendisk *disk)
{
	bool park = iotrace_rq_may_be_merged(rq);
	unsigned long flags;

	if (unlikely(!iotrace_block_is_traced(trace, disk)))
		return;
	flags = iotrace_irq_save(trace);
	if (unlikely(park)) {
		block_forget(trace, rq);
		block_begin(trace, disk, rq, rq->bio, true);
	} else {
		block_begin(trace, disk, rq, rq->bio, false);
	}
	iotrace_irq_restore(trace, flags);
}

/* What an earlier user of the request has left behind was issued, or was a clone or empty. */
void iotrace_block_start_once(struct iotrace_trace *trace, struct request *rq)
{
	struct iotrace_inflight_entry *entry = iotrace_inflight_find(iotrace_inflight(trace), rq);

	if (!entry || entry->has_extent || entry->is_clone || entry->empty)
		iotrace_block_start(trace, rq);
}

void iotrace_block_start_bio(struct iotrace_trace *trace, struct bio *bio)
{
	struct gendisk *disk = iotrace_bio_disk(bio);
	unsigned long flags;

	if (!iotrace_filter_disk(trace, disk_devt(disk)))
		return;
	flags = iotrace_irq_save(trace);
	block_begin(trace, disk, NULL, bio, disk->queue->elevator);
	iotrace_irq_restore(trace, flags);
}

static struct iotrace_inflight_entry *block_move(struct iotrace_trace *trace,
						 struct iotrace_inflight_entry *parked,
						 const void *key)
{
	struct iotrace_inflight_entry *entry = iotrace_io_claim(trace, key, parked->io.dev);

	if (entry) {
		entry->io = parked->io;
		if (entry->io.flags & IOTRACE_IO_DETAIL)
			iotrace_io_copy_detail(entry, parked);
		entry->filter_result = parked->filter_result;
		entry->empty = parked->empty;
		entry->has_extent = parked->stage == IOTRACE_PLAIN_ISSUED;
		iotrace_io_list(entry);
	} else {
		if (!parked->empty)
			iotrace_block_count(trace, untracked);
		iotrace_io_drop_submit(trace, parked);
	}
	iotrace_inflight_release(iotrace_inflight(trace), parked);
	return entry;
}

static __always_inline bool block_may_be_parked(struct iotrace_trace *trace, struct request *rq)
{
	return (iotrace_block(trace)->engine.starts_by_bio || rq->q->elevator) &&
	       !blk_rq_is_passthrough(rq);
}

void iotrace_block_take_over(struct iotrace_trace *trace, struct iotrace_inflight_entry *plain,
			     struct request *rq, struct bio *bio)
{
	const void *key = rq->bio != rq->biotail && block_may_be_parked(trace, rq) ? (void *)bio :
										     rq;

	block_forget(trace, key);
	block_move(trace, plain, key);
}

/* Whether a request with no entry is older than the trace. If not, its start was lost. */
static bool block_is_older(struct iotrace_trace *trace, struct request *rq)
{
	/* The kernel stamps requests only while it keeps statistics, or has a scheduler. */
	if (rq->start_time_ns)
		return rq->start_time_ns <= READ_ONCE(trace->armed_ns);
	return !READ_ONCE(iotrace_block(trace)->table_full);
}

/* Whether a request with no entry will count as lost to a full table. */
static bool block_lacks_room(struct iotrace_trace *trace, struct request *rq)
{
	return READ_ONCE(iotrace_block(trace)->table_full) && !block_is_older(trace, rq);
}

void iotrace_block_merge(struct iotrace_trace *trace, struct request *rq)
{
	struct gendisk *disk;
	unsigned long flags;

	local_irq_save(flags);
	disk = iotrace_block_disk(trace, rq);
	if (disk && iotrace_block_is_traced(trace, disk) && !block_is_older(trace, rq)) {
		iotrace_block_count(trace, merged);
		/* It has one only if it was requeued, and its next user may be plain. */
		block_forget(trace, rq);
	}
	local_irq_restore(flags);
}

/* Moves the earliest start that is parked under @rq's bios to @rq, and drops the others. */
static noinline struct iotrace_inflight_entry *block_gather(struct iotrace_trace *trace,
							    struct request *rq,
							    struct iotrace_inflight_entry *entry)
{
	unsigned int left = IOTRACE_MAX_BIOS;
	struct iotrace_inflight_entry *first = NULL;
	struct bio *bio;

	for (bio = rq->bio; bio && left; bio = bio->bi_next, left--) {
		struct iotrace_inflight_entry *parked =
			iotrace_inflight_find(iotrace_inflight(trace), bio);

		/* With another sector it belonged to an earlier bio at this address. */
		if (parked && parked->io.sector == bio->bi_iter.bi_sector &&
		    (!first || parked->io.start_ns < first->io.start_ns))
			swap(first, parked);
		if (parked)
			block_drop_stale(trace, parked);
		iotrace_irq_pause(trace);
	}
	if (!first)
		return entry;
	if (unlikely(entry))
		block_drop_stale(trace, entry);
	/* It went into a request that is older than the trace, and lends that its entry. */
	else if (unlikely(rq->start_time_ns && block_is_older(trace, rq)))
		iotrace_block_count(trace, merged_entries);
	return block_move(trace, first, rq);
}

static void block_inherit(struct iotrace_inflight_entry *flush,
			  const struct iotrace_inflight_entry *owner, u64 stamp)
{
	/* Under a plug, the kernel's stamp is a cached and earlier time. */
	flush->io.start_ns = max(stamp, owner->io.start_ns);
	flush->io.cgroup = owner->io.cgroup;
	flush->io.pid = owner->io.pid;
	flush->io.tid = owner->io.tid;
	memcpy(flush->io.comm, owner->io.comm, sizeof(flush->io.comm));
	flush->io.flags |= owner->io.flags & (IOTRACE_IO_NO_OWNER | IOTRACE_IO_KERNEL);
	flush->io.partition = owner->io.partition;
	flush->filter_result = owner->filter_result;
	if (flush->io.flags & IOTRACE_IO_DETAIL) {
		iotrace_io_copy_detail(flush, owner);
		flush->detail.flags &= ~IOTRACE_DETAIL_OFFSET;
		flush->detail.flags |= IOTRACE_DETAIL_BORROWED;
		flush->detail.offset = 0;
		flush->origin.id = 0;
		/* A waiter with data has a row of its own, which has the time that it was held. */
		flush->origin.held_ns = owner->empty ? owner->origin.held_ns : 0;
	}
	iotrace_io_list(flush);
}

/* A flush has no start of its own. It belongs to the owner of its first waiter. */
static noinline struct iotrace_inflight_entry *block_find_flush(
	struct iotrace_trace *trace, struct gendisk *disk, struct request *rq,
	struct iotrace_inflight_entry *entry, bool dispatching)
{
	struct iotrace_inflight_entry *owner;
	struct request *waiter;

	/* Each hardware queue has one flush request, which is stamped at every use. */
	if (entry && entry->io.rec.time_ns == rq->start_time_ns)
		return entry;
	if (entry)
		block_drop_stale(trace, entry);

	/* Its issue has counted it among those without an entry. */
	if (!dispatching && block_lacks_room(trace, rq))
		return NULL;
	waiter = iotrace_rq_flush_waiter(rq);
	if (!waiter)
		return NULL;
	owner = iotrace_inflight_find(iotrace_inflight(trace), waiter);
	if (block_may_be_parked(trace, waiter))
		owner = block_gather(trace, waiter, owner);
	if (!owner && !block_is_older(trace, waiter))
		return NULL;
	entry = iotrace_io_claim(trace, rq, disk_devt(disk));
	if (!entry)
		return NULL;

	block_set_op(entry, REQ_OP_FLUSH, 0);
	entry->io.rec.time_ns = rq->start_time_ns;
	if (owner && !(owner->io.flags & IOTRACE_IO_NO_START))
		block_inherit(entry, owner, rq->start_time_ns);
	else
		iotrace_io_adopt(trace, entry, NULL);
	return entry;
}

/* @dispatching: the request may not have been through here yet. */
static __always_inline struct iotrace_inflight_entry *block_find(struct iotrace_trace *trace,
								 struct gendisk *disk,
								 struct request *rq,
								 bool dispatching)
{
	struct iotrace_inflight_entry *entry = iotrace_inflight_find(iotrace_inflight(trace), rq);

	if (unlikely(iotrace_rq_is_flush(rq)))
		return block_find_flush(trace, disk, rq, entry, dispatching);
	if (unlikely(block_may_be_parked(trace, rq)) && (dispatching || !entry))
		return block_gather(trace, rq, entry);
	return entry;
}

static noinline void block_issue(struct iotrace_trace *trace, struct request *rq,
				 struct gendisk *disk)
{
	struct iotrace_inflight_entry *entry;
	unsigned long flags;

	if (!iotrace_filter_disk(trace, disk_devt(disk)))
		return;
	flags = iotrace_irq_save(trace);
	entry = block_find(trace, disk, rq, true);
	if (entry)
		block_set_extent(trace, entry, rq);
	else if (iotrace_rq_is_flush(rq) && block_lacks_room(trace, rq))
		iotrace_block_count(trace, untracked);
	if (entry && !(entry->io.flags & IOTRACE_IO_NO_ISSUE)) {
		if (!entry->io.issue_ns)
			entry->io.issue_ns = iotrace_now();
		else if (entry->io.requeues < U16_MAX)
			entry->io.requeues++;
	}
	iotrace_irq_restore(trace, flags);
}

/* The first issue of a plain request touches only its own entry, so interrupts can stay on. */
void __iotrace_block_issue(struct iotrace_trace *trace, struct request *rq, struct gendisk *disk)
{
	const u16 unusual = IOTRACE_IO_NO_ISSUE | IOTRACE_IO_NO_SECTOR;
	unsigned long key = (unsigned long)rq;
	struct iotrace_inflight_entry *entry = NULL;

	if (likely(!iotrace_block(trace)->engine.starts_by_bio && !rq->q->elevator &&
		   req_op(rq) != REQ_OP_FLUSH))
		entry = iotrace_inflight_search(
			iotrace_inflight_set(iotrace_inflight(trace), key, 0), key);
	if (unlikely(!entry || entry->has_extent || (entry->io.flags & unusual) ||
		     entry->io.dev != disk_devt(disk) ||
		     ((entry->io.flags & IOTRACE_IO_ORIGIN) && rq->bio != rq->biotail))) {
		block_issue(trace, rq, disk);
		return;
	}
	entry->io.sector = blk_rq_pos(rq);
	entry->io.bytes = blk_rq_bytes(rq);
	entry->has_extent = true;
	entry->io.issue_ns = iotrace_now();
}

/* Notes one completion of a request, and ends the I/O if it is the last. Returns whether it is. */
static __always_inline bool block_advance(struct iotrace_trace *trace,
					  struct iotrace_inflight_entry *entry,
					  struct gendisk *disk, struct request *rq,
					  blk_status_t status, unsigned int bytes)
{
	if (unlikely(!entry->has_extent)) {
		block_set_extent(trace, entry, rq);
		/* Either it fails before it reaches the driver, or its issue was missed. */
		if (blk_mq_request_started(rq))
			entry->io.flags |= IOTRACE_IO_NO_ISSUE;
	}
	/* NVMe takes the bios of a failed path away for another, and reports success. */
	if (unlikely(iotrace_rq_is_spent(rq)) && !status && entry->done < entry->io.bytes)
		status = BLK_STS_TRANSPORT;
	if (unlikely(entry->has_failed) && !status)
		status = BLK_STS_IOERR;
	if (unlikely(status) && !entry->io.error)
		entry->io.error = -blk_status_to_errno(status);
	/* Not a sum: a kprobe and the tracepoint that stands in for it can both report one part. */
	entry->done = entry->io.bytes - (blk_rq_bytes(rq) - min(bytes, blk_rq_bytes(rq)));
	if (unlikely(!iotrace_rq_ends_with(rq, bytes)))
		return false;
	/* The device chooses where an append goes. */
	if (unlikely(entry->io.op == IOTRACE_OP_ZONE_APPEND) && !status)
		entry->io.sector = blk_rq_pos(rq);
	/* A disk takes commands before it has its number. */
	entry->io.dev = disk_devt(disk);
	iotrace_io_end(trace, entry, disk, false);
	return true;
}

static noinline void block_complete_unknown(struct iotrace_trace *trace, struct gendisk *disk,
					    struct request *rq, blk_status_t status,
					    unsigned int bytes)
{
	bool last = iotrace_rq_ends_with(rq, bytes);
	struct iotrace_inflight_entry only = {}, *entry;

	if (iotrace_rq_is_spent(rq))
		return;
	/* A write whose data went before its flush is empty by now too, but was issued. */
	if (iotrace_opf_is_empty(rq->cmd_flags, blk_rq_bytes(rq)) && !blk_mq_request_started(rq))
		return;
	if (!block_is_older(trace, rq)) {
		if (!last)
			return;
		if (READ_ONCE(iotrace_block(trace)->table_full))
			iotrace_count(trace, lost[IOTRACE_LOSS_TABLE_FULL]);
		else
			iotrace_count(trace, lost[IOTRACE_LOSS_HOOK_MISSED]);
		return;
	}
	/* An entry keeps the whole extent, and any error, until the last part. */
	iotrace_io_init(trace, &only, disk_devt(disk));
	entry = last ? &only : iotrace_io_claim(trace, rq, disk_devt(disk));
	if (entry) {
		entry->is_clone = iotrace_rq_is_clone(rq);
		block_set_op(entry, rq->cmd_flags, blk_rq_bytes(rq));
		iotrace_io_adopt(trace, entry, rq->bio);
		block_advance(trace, entry, disk, rq, status, bytes);
	}
}

void __iotrace_block_complete(struct iotrace_trace *trace, struct request *rq, blk_status_t status,
			      unsigned int bytes, struct gendisk *disk)
{
	struct iotrace_inflight_entry *entry;
	unsigned long flags;

	if (unlikely(!iotrace_block_is_traced(trace, disk)))
		return;
	local_irq_save(flags);
	iotrace_io_see(trace, disk, rq->cmd_flags, bytes);
	if (IOTRACE_CLONES_COUNT_ABOVE && iotrace_disk_is_mapped(disk))
		iotrace_io_see(trace, disk, rq->cmd_flags, bytes);
	entry = block_find(trace, disk, rq, !blk_mq_request_started(rq));
	if (unlikely(!entry))
		block_complete_unknown(trace, disk, rq, status, bytes);
	else if (block_advance(trace, entry, disk, rq, status, bytes))
		iotrace_inflight_release(iotrace_inflight(trace), entry);
	local_irq_restore(flags);
}

void iotrace_block_fail(struct iotrace_trace *trace, struct request *rq)
{
	struct iotrace_inflight_entry *entry;
	unsigned long flags;

	local_irq_save(flags);
	entry = iotrace_inflight_find(iotrace_inflight(trace), rq);
	if (entry)
		entry->has_failed = true;
	local_irq_restore(flags);
}

bool iotrace_block_is_tracked(struct iotrace_trace *trace, struct request *rq)
{
	return iotrace_inflight_find(iotrace_inflight(trace), rq) ||
	       (rq->bio && iotrace_inflight_find(iotrace_inflight(trace), rq->bio));
}
