// SPDX-License-Identifier: GPL-2.0
/*
 * Pairs each request's start with its end.
 *
 * A start takes a slot in the table, with the owner. The slot is keyed by the
 * request, or "parked" under the request's first bio if the request is not known
 * yet or may be merged into another. The first issue gathers what is parked under
 * its bios and keeps the earliest, so merges need no hook.
 *
 * Every request is counted once, when it ends: as delivered, filtered or lost.
 */
#include <linux/sched.h>

#include "block.h"
#include "compat.h"
#include "engine.h"
#include "filter.h"
#include "names.h"
#include "request.h"

/* Each bio of a request adds a sector or a segment, so this is past any real limit. */
#define MAX_BIOS 65536

static_assert(IOTRACE_COMM_SIZE == TASK_COMM_LEN);
static_assert(IOTRACE_DEV(5, 7) == MKDEV(5, 7));

/*
 * Returns the disk if it is traced. A queue can lose its disk while a command is
 * in flight, but a disk is freed through RCU, which the caller holds off.
 */
static __always_inline struct gendisk *block_disk(struct iotrace_trace *trace, struct request *rq)
{
	struct gendisk *disk = READ_ONCE(rq->q->disk);

	return disk && iotrace_filter_disk(trace, disk_devt(disk)) ? disk : NULL;
}

static struct iotrace_slot *block_claim(struct iotrace_trace *trace, const void *key)
{
	struct iotrace_slot *slot = iotrace_flight_claim(&trace->flight, key);

	if (unlikely(!slot) && !READ_ONCE(trace->table_full))
		WRITE_ONCE(trace->table_full, true);
	return slot;
}

static void block_count_filtered(struct iotrace_trace *trace, enum iotrace_verdict verdict)
{
	iotrace_count(trace, filtered);
	if (verdict == IOTRACE_HIDDEN)
		iotrace_count(trace, hidden);
}

/*
 * Frees a slot whose key has a new user. Either its end was missed, or it never
 * had one: device-mapper drops a clone that the disk beneath is too busy for.
 */
static void block_drop_stale(struct iotrace_trace *trace, struct iotrace_slot *slot)
{
	if (trace->engine.can_miss_ends && slot->has_extent && !slot->empty) {
		if (slot->verdict == IOTRACE_KEEP)
			iotrace_count(trace, lost[IOTRACE_LOSS_HOOK_MISSED]);
		else
			block_count_filtered(trace, slot->verdict);
	}
	iotrace_flight_release(&trace->flight, slot);
}

static void block_forget(struct iotrace_trace *trace, const void *key)
{
	struct iotrace_slot *slot = iotrace_flight_find(&trace->flight, key);

	if (unlikely(slot))
		block_drop_stale(trace, slot);
}

static void block_set_op(struct iotrace_slot *slot, blk_opf_t opf, unsigned int bytes)
{
	slot->io.op = iotrace_opf_op(opf);
	slot->io.flags |= iotrace_opf_flags(opf);
	slot->empty = iotrace_opf_is_empty(opf, bytes);
}

/* At every issue, since a request that was requeued can be merged with again. */
static void block_set_extent(struct iotrace_slot *slot, struct request *rq)
{
	bool has_sector = slot->io.op != IOTRACE_OP_FLUSH && !blk_rq_is_passthrough(rq);

	if (!slot->done)
		slot->io.sector = has_sector ? blk_rq_pos(rq) : 0;
	slot->io.flags |= has_sector ? 0 : IOTRACE_IO_NO_SECTOR;
	slot->io.bytes = slot->done + blk_rq_bytes(rq);
	slot->has_extent = true;
}

/* The bio's cgroup comes first, since a throttled bio is submitted by a worker. */
static void block_judge_owner(struct iotrace_trace *trace, struct iotrace_slot *slot,
			      struct bio *bio)
{
	bool is_current = !(slot->io.flags & IOTRACE_IO_NO_OWNER);
	struct cgroup *cgroup = iotrace_io_cgroup(bio, is_current ? current : NULL);

	slot->verdict = iotrace_filter_owner(trace, &slot->io, cgroup);
	if (cgroup && slot->verdict == IOTRACE_KEEP) {
		slot->io.cgroup = cgroup_id(cgroup);
		iotrace_names_cgroup(trace, cgroup);
	}
}

static void block_set_owner(struct iotrace_rec_io *io, bool is_clone)
{
	/* A breakpoint's handler counts as an NMI, and so as a hard interrupt too. */
	if (is_clone || in_serving_softirq() || (in_hardirq() && !in_nmi())) {
		io->flags |= IOTRACE_IO_NO_OWNER;
		return;
	}
	io->pid = current->tgid;
	io->tid = current->pid;
	/* The kernel pads it with NUL. Without task_lock(), a rename can tear it. */
	memcpy(io->comm, current->comm, sizeof(io->comm));
	io->comm[sizeof(io->comm) - 1] = '\0';
}

/* @rq is NULL if it is not known yet. @may_merge: it may never end as a request of its own. */
static void block_begin(struct iotrace_trace *trace, struct request *rq, struct bio *bio,
			bool may_merge)
{
	const void *key = rq && !may_merge ? (void *)rq : bio;
	blk_opf_t opf = rq ? rq->cmd_flags : bio->bi_opf;
	unsigned int bytes = bio ? bio->bi_iter.bi_size : 0;
	struct iotrace_slot *slot;

	block_forget(trace, key);
	slot = block_claim(trace, key);
	if (unlikely(!slot)) {
		if (!may_merge && !iotrace_opf_is_empty(opf, bytes))
			iotrace_count(trace, unslotted);
		return;
	}
	slot->io.start_ns = ktime_get_ns();
	slot->io.sector = bio ? bio->bi_iter.bi_sector : 0;
	slot->is_clone = rq && iotrace_rq_is_clone(rq);
	block_set_op(slot, opf, bytes);
	block_set_owner(&slot->io, slot->is_clone);
	block_judge_owner(trace, slot, bio);
}

void iotrace_block_start(struct iotrace_trace *trace, struct request *rq)
{
	unsigned long flags;

	local_irq_save(flags);
	if (block_disk(trace, rq)) {
		bool park = iotrace_rq_may_be_absorbed(rq);

		if (park)
			block_forget(trace, rq);
		block_begin(trace, rq, rq->bio, park);
	}
	local_irq_restore(flags);
}

void iotrace_block_start_bio(struct iotrace_trace *trace, struct bio *bio)
{
	struct gendisk *disk = bio->bi_bdev->bd_disk;
	unsigned long flags;

	if (!iotrace_filter_disk(trace, disk_devt(disk)))
		return;
	local_irq_save(flags);
	block_begin(trace, NULL, bio, disk->queue->elevator);
	local_irq_restore(flags);
}

/* Moves the earliest start that is parked under @rq's bios to @rq, and drops the others. */
static struct iotrace_slot *block_gather(struct iotrace_trace *trace, struct request *rq,
					 struct iotrace_slot *slot)
{
	struct iotrace_slot first = { .io.start_ns = U64_MAX };
	unsigned int left = MAX_BIOS;
	struct bio *bio;

	if (!(trace->engine.starts_by_bio || rq->q->elevator) || blk_rq_is_passthrough(rq))
		return slot;
	for (bio = rq->bio; bio && left; bio = bio->bi_next, left--) {
		struct iotrace_slot *parked = iotrace_flight_find(&trace->flight, bio);

		if (!parked)
			continue;
		/* With another sector it belonged to an earlier bio at this address. */
		if (parked->io.sector == bio->bi_iter.bi_sector &&
		    parked->io.start_ns < first.io.start_ns)
			first = *parked;
		iotrace_flight_release(&trace->flight, parked);
	}
	if (first.io.start_ns == U64_MAX)
		return slot;

	if (unlikely(slot))
		block_drop_stale(trace, slot);
	slot = block_claim(trace, rq);
	if (slot) {
		slot->io = first.io;
		slot->verdict = first.verdict;
		slot->empty = first.empty;
	}
	return slot;
}

/* Whether a request with no slot is older than the trace. If not, its start was lost. */
static bool block_is_older(struct iotrace_trace *trace, struct request *rq)
{
	/* The kernel stamps requests only while it keeps statistics. */
	if (rq->start_time_ns)
		return rq->start_time_ns <= READ_ONCE(trace->armed_ns);
	return !READ_ONCE(trace->table_full);
}

/* Fills an empty @slot with the little that is known of a request older than the trace. */
static void block_describe_older(struct iotrace_trace *trace, struct iotrace_slot *slot,
				 struct request *rq)
{
	slot->io.flags = IOTRACE_IO_NO_OWNER | IOTRACE_IO_NO_START | IOTRACE_IO_NO_ISSUE;
	block_set_op(slot, rq->cmd_flags, blk_rq_bytes(rq));
	block_judge_owner(trace, slot, rq->bio);
}

/* A flush has no start of its own. It belongs to the owner of its first waiter. */
static struct iotrace_slot *block_find_flush(struct iotrace_trace *trace, struct request *rq,
					     struct iotrace_slot *slot)
{
	struct iotrace_slot *owner;
	struct request *waiter;

	/* Each hardware queue has one flush request, which is stamped at every use. */
	if (slot && slot->io.rec.time_ns == rq->start_time_ns)
		return slot;
	if (slot)
		block_drop_stale(trace, slot);

	waiter = iotrace_rq_flush_waiter(rq);
	if (!waiter)
		return NULL;
	owner = block_gather(trace, waiter, iotrace_flight_find(&trace->flight, waiter));
	if (!owner && !block_is_older(trace, waiter))
		return NULL;
	slot = block_claim(trace, rq);
	if (!slot)
		return NULL;

	if (owner && !(owner->io.flags & IOTRACE_IO_NO_START)) {
		slot->io = (struct iotrace_rec_io){
			/* Under a plug, the kernel's stamp is a cached and earlier time. */
			.start_ns = max(rq->start_time_ns, owner->io.start_ns),
			.cgroup = owner->io.cgroup,
			.pid = owner->io.pid,
			.tid = owner->io.tid,
			.flags = owner->io.flags & IOTRACE_IO_NO_OWNER,
			.op = IOTRACE_OP_FLUSH,
		};
		memcpy(slot->io.comm, owner->io.comm, sizeof(slot->io.comm));
		slot->verdict = owner->verdict;
	} else {
		block_describe_older(trace, slot, rq);
	}
	slot->io.rec.time_ns = rq->start_time_ns;
	return slot;
}

/* @dispatching: the request may not have been through here yet. */
static struct iotrace_slot *block_find(struct iotrace_trace *trace, struct request *rq,
				       bool dispatching)
{
	struct iotrace_slot *slot = iotrace_flight_find(&trace->flight, rq);

	if (unlikely(iotrace_rq_is_flush(rq)))
		return block_find_flush(trace, rq, slot);
	return dispatching || !slot ? block_gather(trace, rq, slot) : slot;
}

void iotrace_block_issue(struct iotrace_trace *trace, struct request *rq)
{
	struct iotrace_slot *slot;
	unsigned long flags;

	local_irq_save(flags);
	slot = block_disk(trace, rq) ? block_find(trace, rq, true) : NULL;
	if (slot)
		block_set_extent(slot, rq);
	if (slot && !(slot->io.flags & IOTRACE_IO_NO_ISSUE)) {
		if (!slot->io.issue_ns)
			slot->io.issue_ns = ktime_get_ns();
		else if (slot->io.requeues < U16_MAX)
			slot->io.requeues++;
	}
	local_irq_restore(flags);
}

static void block_write(struct iotrace_trace *trace, struct iotrace_slot *slot,
			struct gendisk *disk)
{
	struct iotrace_ring *ring = iotrace_ring_begin(trace->buffers);
	struct iotrace_rec_io *io = NULL;

	if (!iotrace_filter_io(trace, &slot->io, ring->now)) {
		block_count_filtered(trace, IOTRACE_FILTERED);
		goto out;
	}
	if (iotrace_names_disk(trace, ring, disk))
		io = iotrace_ring_reserve(ring, sizeof(*io), true);
	if (unlikely(!io)) {
		iotrace_count(trace, lost[IOTRACE_LOSS_BUFFER_FULL]);
		goto out;
	}
	*io = slot->io;
	io->dev = disk_devt(disk);
	if (unlikely(!io->issue_ns) && !(io->flags & IOTRACE_IO_NO_ISSUE))
		io->issue_ns = ring->now;
	iotrace_ring_commit(ring, IOTRACE_REC_IO, sizeof(*io));
	iotrace_count(trace, delivered);
out:
	iotrace_ring_end(ring);
}

/* Notes one completion of a request, and writes the record if it is the last. */
static void block_advance(struct iotrace_trace *trace, struct iotrace_slot *slot,
			  struct gendisk *disk, struct request *rq, blk_status_t status,
			  unsigned int bytes)
{
	if (unlikely(!slot->has_extent)) {
		block_set_extent(slot, rq);
		/* Either it fails before it reaches the driver, or its issue was missed. */
		if (blk_mq_request_started(rq))
			slot->io.flags |= IOTRACE_IO_NO_ISSUE;
	}
	/* NVMe takes the bios of a failed path away for another, and reports success. */
	if (unlikely(!status && slot->done < slot->io.bytes && iotrace_rq_is_spent(rq)))
		status = BLK_STS_TRANSPORT;
	if (unlikely(status) && !slot->io.error)
		slot->io.error = -blk_status_to_errno(status);
	slot->done += min(bytes, blk_rq_bytes(rq));
	if (!iotrace_rq_ends_with(rq, bytes) || slot->empty)
		return;
	/* The device chooses where an append goes. */
	if (unlikely(slot->io.op == IOTRACE_OP_ZONE_APPEND) && !status)
		slot->io.sector = blk_rq_pos(rq);
	if (slot->verdict == IOTRACE_KEEP)
		block_write(trace, slot, disk);
	else
		block_count_filtered(trace, slot->verdict);
}

static noinline void block_complete_unknown(struct iotrace_trace *trace, struct gendisk *disk,
					    struct request *rq, blk_status_t status,
					    unsigned int bytes)
{
	bool last = iotrace_rq_ends_with(rq, bytes);
	struct iotrace_slot only = {}, *slot;

	if (iotrace_rq_is_spent(rq))
		return;
	/* A write whose data went before its flush is empty by now too, but was issued. */
	if (iotrace_opf_is_empty(rq->cmd_flags, blk_rq_bytes(rq)) && !blk_mq_request_started(rq))
		return;
	if (!block_is_older(trace, rq)) {
		if (!last)
			return;
		if (READ_ONCE(trace->table_full))
			iotrace_count(trace, lost[IOTRACE_LOSS_TABLE_FULL]);
		else
			iotrace_count(trace, lost[IOTRACE_LOSS_HOOK_MISSED]);
		return;
	}
	/* A slot keeps the whole extent, and any error, until the last part. */
	slot = last ? &only : block_claim(trace, rq);
	if (slot) {
		block_describe_older(trace, slot, rq);
		block_advance(trace, slot, disk, rq, status, bytes);
	}
}

void iotrace_block_complete(struct iotrace_trace *trace, struct request *rq, blk_status_t status,
			    unsigned int bytes)
{
	struct iotrace_slot *slot;
	struct gendisk *disk;
	unsigned long flags;

	local_irq_save(flags);
	disk = block_disk(trace, rq);
	if (!disk)
		goto out;
	slot = block_find(trace, rq, !blk_mq_request_started(rq));
	if (unlikely(!slot)) {
		block_complete_unknown(trace, disk, rq, status, bytes);
		goto out;
	}
	block_advance(trace, slot, disk, rq, status, bytes);
	if (iotrace_rq_ends_with(rq, bytes))
		iotrace_flight_release(&trace->flight, slot);
out:
	local_irq_restore(flags);
}

bool iotrace_block_is_tracked(struct iotrace_trace *trace, struct request *rq)
{
	return iotrace_flight_find(&trace->flight, rq) ||
	       (rq->bio && iotrace_flight_find(&trace->flight, rq->bio));
}

/* With @settle, which needs the hooks detached, also counts what is not in flight. */
static u64 block_sweep(struct iotrace_trace *trace, bool settle)
{
	bool missed = settle && trace->engine.can_miss_ends && iotrace_engine_skipped_ends(trace);
	u32 i, capacity = iotrace_flight_capacity(&trace->flight);
	u64 in_flight = 0;

	for (i = 0; i < capacity; i++) {
		struct iotrace_slot *slot = iotrace_flight_peek(&trace->flight, i);
		unsigned long flags;

		if (!(i % 4096))
			cond_resched();
		/* A clone is issued at once or dropped. */
		if (!slot || READ_ONCE(slot->empty) ||
		    (READ_ONCE(slot->is_clone) && !READ_ONCE(slot->has_extent)))
			continue;
		local_irq_save(flags);
		/* A missed end looks just like a request in flight; assume the worse. */
		if (missed && slot->has_extent)
			block_drop_stale(trace, slot);
		else if (READ_ONCE(slot->verdict) == IOTRACE_KEEP)
			in_flight++;
		else if (settle)
			block_count_filtered(trace, slot->verdict);
		local_irq_restore(flags);
	}
	return in_flight;
}

u64 iotrace_block_in_flight(struct iotrace_trace *trace)
{
	return block_sweep(trace, false);
}

/* A request that found no slot is counted when it ends. These have not been seen to. */
static void block_settle_unslotted(struct iotrace_trace *trace)
{
	s64 left = 0;
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		const struct iotrace_counts *counts = &per_cpu_ptr(trace->cpus, cpu)->counts;

		left += counts->unslotted - counts->lost[IOTRACE_LOSS_TABLE_FULL];
	}
	if (left > 0)
		this_cpu_add(trace->cpus->counts.lost[IOTRACE_LOSS_TABLE_FULL], left);
}

u64 iotrace_block_settle(struct iotrace_trace *trace)
{
	block_settle_unslotted(trace);
	return block_sweep(trace, true);
}
