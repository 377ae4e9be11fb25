// SPDX-License-Identifier: GPL-2.0
/* A bio's device and extent are used up on its way down, so its start keeps them. */
#include "filter.h"
#include "io.h"
#include "names.h"
#include "request.h"
#include "stacked.h"

static void stacked_name_disk(struct iotrace_trace *trace, struct gendisk *disk)
{
	struct iotrace_ring *ring = iotrace_ring_begin(trace->buffers);

	if (!iotrace_names_disk(trace, ring, disk))
		iotrace_count(trace, context_lost);
	iotrace_ring_end(ring);
}

static void stacked_begin(struct iotrace_trace *trace, struct gendisk *disk, struct bio *bio)
{
	const void *key = iotrace_key(bio, IOTRACE_KEY_STACKED);
	struct iotrace_slot *slot = iotrace_flight_find(&trace->flight, key);
	bool is_flush = iotrace_opf_is_empty(bio->bi_opf, bio->bi_iter.bi_size);

	if (unlikely(slot)) {
		iotrace_io_count_missed(trace, slot);
		iotrace_io_drop_ticket(trace, slot);
		iotrace_flight_release(&trace->flight, slot);
	}
	slot = iotrace_io_claim(trace, key, disk_devt(disk));
	if (unlikely(!slot)) {
		/* Nothing will tell its end from that of a part split off another bio. */
		iotrace_count(trace, unslotted);
		iotrace_count(trace, lost[IOTRACE_LOSS_TABLE_FULL]);
		return;
	}
	slot->io.op = is_flush ? IOTRACE_OP_FLUSH : iotrace_opf_op(bio->bi_opf);
	slot->io.flags |= iotrace_opf_flags(bio->bi_opf) | IOTRACE_IO_BIO | IOTRACE_IO_NO_ISSUE |
			  (is_flush ? IOTRACE_IO_NO_SECTOR : 0);
	slot->io.sector = is_flush ? 0 : bio->bi_iter.bi_sector;
	slot->io.bytes = bio->bi_iter.bi_size;
	stacked_name_disk(trace, disk);
	iotrace_io_begin(trace, slot, bio);
}

void iotrace_stacked_start(struct iotrace_trace *trace, struct bio *bio)
{
	struct gendisk *disk = iotrace_bio_disk(bio);
	unsigned long flags;

	if (queue_is_mq(disk->queue) || !iotrace_filter_disk(trace, disk_devt(disk)))
		return;
	if (!READ_ONCE(trace->has_stacked))
		WRITE_ONCE(trace->has_stacked, true);
	local_irq_save(flags);
	stacked_begin(trace, disk, bio);
	local_irq_restore(flags);
}

static void stacked_complete(struct iotrace_trace *trace, struct bio *bio, blk_status_t status)
{
	struct iotrace_slot *slot;
	unsigned long flags;

	local_irq_save(flags);
	slot = iotrace_flight_find(&trace->flight, iotrace_key(bio, IOTRACE_KEY_STACKED));
	if (slot) {
		slot->io.error = -blk_status_to_errno(status ?: bio->bi_status);
		iotrace_io_end(trace, slot, NULL);
		iotrace_flight_release(&trace->flight, slot);
	}
	local_irq_restore(flags);
}

static bool stacked_is_active(const struct iotrace_trace *trace)
{
	return READ_ONCE(trace->has_stacked) && READ_ONCE(trace->disk_bits);
}

void iotrace_stacked_end(struct iotrace_trace *trace, struct bio *bio)
{
	if (stacked_is_active(trace))
		stacked_complete(trace, bio, BLK_STS_OK);
}

/* The function that ends a chained bio is private, so this chains two to learn it. */
static bio_end_io_t *stacked_chain_end(void)
{
	static bio_end_io_t *known;
	struct bio pair[2];

	if (likely(READ_ONCE(known)))
		return READ_ONCE(known);
	memset(pair, 0, sizeof(pair));
	bio_chain(&pair[0], &pair[1]);
	WRITE_ONCE(known, pair[0].bi_end_io);
	return pair[0].bi_end_io;
}

void iotrace_stacked_end_chained(struct iotrace_trace *trace, struct bio *bio)
{
	if (stacked_is_active(trace) && bio->bi_end_io == stacked_chain_end())
		stacked_complete(trace, bio, BLK_STS_OK);
}

void iotrace_stacked_end_request(struct iotrace_trace *trace, struct request *rq,
				 blk_status_t status, unsigned int bytes)
{
	unsigned int left = IOTRACE_MAX_BIOS;
	struct bio *bio;

	/* In a flush sequence the bio outlives the completion of its data. */
	if (!stacked_is_active(trace) || (rq->rq_flags & RQF_FLUSH_SEQ))
		return;
	for (bio = rq->bio; bio && bio->bi_iter.bi_size <= bytes && left;
	     bio = bio->bi_next, left--) {
		bytes -= bio->bi_iter.bi_size;
		stacked_complete(trace, bio, status);
	}
}
