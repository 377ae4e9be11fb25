// SPDX-License-Identifier: GPL-2.0
/*
 * A bio's device and extent are used up on its way down, so its start keeps them.
 * What touches an entry runs with interrupts off.
 */
#include "block/io.h"
#include "block/request.h"
#include "block/stacked.h"
#include "core/filter.h"
#include "core/irq.h"
#include "core/names.h"

static void stacked_name_disk(struct iotrace_trace *trace, struct gendisk *disk)
{
	struct iotrace_ring *ring = iotrace_ring_begin(trace->buffers);

	if (!iotrace_io_name_disk(trace, ring, disk))
		iotrace_count(trace, context_lost);
	iotrace_ring_end(ring);
}

/* The function that ends a chained bio is private, so this chains two to learn it. */
static noinline bio_end_io_t *stacked_learn_chain_end(void)
{
	struct bio child = {}, parent = {};

	bio_chain(&child, &parent);
	return child.bi_end_io;
}

/* Whether another bio, which is its private word, waits for @bio. */
static bool stacked_is_chained(struct bio *bio)
{
	static bio_end_io_t *chain_end;

	if (unlikely(!READ_ONCE(chain_end)))
		WRITE_ONCE(chain_end, stacked_learn_chain_end());
	return bio->bi_end_io == READ_ONCE(chain_end);
}

static bool stacked_is_in_chain(struct bio *bio)
{
	return bio_flagged(bio, BIO_CHAIN) || stacked_is_chained(bio);
}

static bool stacked_may_be_piece(struct bio *bio)
{
	return bio_flagged(bio, BIO_CLONED) && stacked_is_chained(bio);
}

/* Whether the caller, which holds a count of @bio, holds its last. */
static bool stacked_is_last(struct bio *bio)
{
	return !bio_flagged(bio, BIO_CHAIN) || atomic_read_acquire(&bio->__bi_remaining) <= 1;
}

/* Whether @bio is chained to another, on a kernel where it then ends without a tracepoint. */
static bool stacked_ends_by_kprobe(struct bio *bio)
{
	return IOTRACE_CHAINS_END_UNTRACED && stacked_is_chained(bio);
}

/* Tells a chained bio from a piece of another, which can take its address unannounced. */
static u32 stacked_link(struct bio *bio)
{
	return hash32_ptr(bio->bi_private) ^ bio_flagged(bio, BIO_CLONED);
}

/* A bio is submitted only once, so an entry under its address is an earlier one's. */
static void stacked_forget(struct iotrace_trace *trace, const void *key)
{
	struct iotrace_inflight_entry *entry = iotrace_inflight_find(iotrace_inflight(trace), key);

	if (unlikely(entry)) {
		if (!entry->empty)
			iotrace_io_count_missed(trace, entry);
		iotrace_io_drop_submit(trace, entry);
		iotrace_inflight_release(iotrace_inflight(trace), entry);
	}
}

static bool stacked_is_active(const struct iotrace_trace *trace)
{
	return READ_ONCE(iotrace_block(trace)->has_stacked) && READ_ONCE(trace->disk_bits);
}

static void stacked_begin(struct iotrace_trace *trace, struct gendisk *disk, const void *key,
			  struct bio *bio)
{
	bool is_flush = iotrace_opf_is_empty(bio->bi_opf, bio->bi_iter.bi_size);
	struct iotrace_inflight_entry *entry;

	/* Some of these devices count an I/O when it begins. */
	iotrace_io_see(trace, disk, bio->bi_opf, bio->bi_iter.bi_size);
	if (IOTRACE_DM_COUNTS_PREFLUSH_TWICE && (bio->bi_opf & REQ_PREFLUSH) && !is_flush &&
	    iotrace_disk_is_mapped(disk))
		iotrace_io_see(trace, disk, bio->bi_opf, bio->bi_iter.bi_size);
	entry = iotrace_io_claim(trace, key, disk_devt(disk));
	if (unlikely(!entry)) {
		/* Nothing will tell its end from that of a part split off another bio. */
		iotrace_block_count(trace, untracked);
		iotrace_count(trace, lost[IOTRACE_LOSS_TABLE_FULL]);
		return;
	}
	entry->io.op = is_flush ? IOTRACE_OP_FLUSH : iotrace_opf_op(bio->bi_opf);
	entry->io.flags |= iotrace_opf_flags(bio->bi_opf) | IOTRACE_IO_BIO | IOTRACE_IO_NO_ISSUE |
			   (is_flush ? IOTRACE_IO_NO_SECTOR : 0);
	entry->io.sector = is_flush ? 0 : bio->bi_iter.bi_sector;
	entry->io.bytes = bio->bi_iter.bi_size;
	if (stacked_ends_by_kprobe(bio)) {
		entry->by_kprobe = true;
		entry->link = stacked_link(bio);
	}
	entry->sequence = iotrace_disk_sequence(disk);
	stacked_name_disk(trace, disk);
	iotrace_io_begin(trace, entry, bio);
}

/*
 * A whole copy of a bio can be chained to it, as dm-cache's is when it writes through. Unlike a
 * piece, that is submitted by itself. It gets an entry with no row, where its bytes are counted.
 */
static void stacked_begin_copy(struct iotrace_trace *trace, struct bio *bio)
{
	struct iotrace_inflight_entry *entry = iotrace_inflight_claim(
		iotrace_inflight(trace), iotrace_key(bio, IOTRACE_KEY_STACKED));

	if (!entry)
		return;
	entry->empty = true;
	entry->link = stacked_link(bio);
	entry->io.bytes = bio->bi_iter.bi_size;
}

static void stacked_finish(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry)
{
	iotrace_io_end(trace, entry, NULL, false);
	iotrace_inflight_release(iotrace_inflight(trace), entry);
}

bool iotrace_stacked_start_call(struct iotrace_trace *trace, const void *call, struct bio *bio)
{
	const void *key = iotrace_key(call, IOTRACE_KEY_STACKED);
	struct gendisk *disk = iotrace_bio_disk(bio);
	bool is_wanted = trace->config->flags & IOTRACE_F_STACKED;
	bool traced = !queue_is_mq(disk->queue) && is_wanted &&
		      iotrace_filter_disk(trace, disk_devt(disk));
	bool is_copy = unlikely(stacked_may_be_piece(bio)) && is_wanted &&
		       READ_ONCE(trace->disk_bits);
	unsigned long flags;

	/* Where an end can be missed, no other device's bio may end that I/O in its place. */
	if (!traced && !is_copy && !(IOTRACE_CHAINS_END_UNTRACED && stacked_is_active(trace)))
		return false;
	if (!READ_ONCE(iotrace_block(trace)->has_stacked))
		WRITE_ONCE(iotrace_block(trace)->has_stacked, true);
	flags = iotrace_irq_save(trace);
	stacked_forget(trace, key);
	if (traced)
		stacked_begin(trace, disk, key, bio);
	else if (is_copy)
		stacked_begin_copy(trace, bio);
	iotrace_irq_restore(trace, flags);
	return traced;
}

void iotrace_stacked_end_call(struct iotrace_trace *trace, const void *call, int err)
{
	struct iotrace_inflight_entry *entry;
	unsigned long flags;

	if (!stacked_is_active(trace))
		return;
	local_irq_save(flags);
	entry = iotrace_inflight_find(iotrace_inflight(trace),
				      iotrace_key(call, IOTRACE_KEY_STACKED));
	if (entry) {
		/* The driver declined, as it does for a huge page, and a bio will follow. */
		entry->empty = err == -EOPNOTSUPP || err == -ENOTSUPP;
		entry->io.error = -err;
		stacked_finish(trace, entry);
	}
	local_irq_restore(flags);
}

/* Returns the entry under @bio's address, or NULL. It may be an earlier bio's, if *@is_stale. */
static struct iotrace_inflight_entry *stacked_find(struct iotrace_trace *trace, struct bio *bio,
						   bool *is_stale)
{
	struct iotrace_inflight_entry *entry = iotrace_inflight_find(
		iotrace_inflight(trace), iotrace_key(bio, IOTRACE_KEY_STACKED));

	*is_stale = entry && stacked_ends_by_kprobe(bio) && entry->link != stacked_link(bio);
	return entry;
}

static void stacked_note_error(struct iotrace_inflight_entry *entry, blk_status_t status)
{
	if (unlikely(status) && !READ_ONCE(entry->io.error))
		WRITE_ONCE(entry->io.error, -blk_status_to_errno(status));
}

static void stacked_drop_origin(struct iotrace_trace *trace, struct bio *bio)
{
	if (trace->config->flags & IOTRACE_F_FILES)
		iotrace_origin_end(trace, bio, true);
}

static void stacked_complete(struct iotrace_trace *trace, struct bio *bio, blk_status_t status)
{
	bool is_stale;
	struct iotrace_inflight_entry *entry = stacked_find(trace, bio, &is_stale);

	stacked_drop_origin(trace, bio);
	if (is_stale)
		stacked_forget(trace, iotrace_key(bio, IOTRACE_KEY_STACKED));
	if (!entry || is_stale)
		return;
	stacked_note_error(entry, status ?: bio->bi_status);
	stacked_finish(trace, entry);
}

/*
 * Goes up the chain as bio_endio() is about to. The caller holds one count of each bio on the
 * way, so the bio lives; and if that is its last count, no other CPU has it.
 */
static void stacked_complete_chain(struct iotrace_trace *trace, struct bio *bio,
				   blk_status_t status)
{
	unsigned int left;

	for (left = IOTRACE_MAX_BIOS; left; bio = bio->bi_private, left--) {
		if (!stacked_is_last(bio))
			return;
		status = bio->bi_status ?: status;
		stacked_complete(trace, bio, status);
		if (!stacked_is_chained(bio))
			return;
	}
}

/*
 * Adds @bytes to the bio that @piece is, or was split from, and ends it with its last. The chain's
 * counts cannot do that alone: two CPUs that finish the last two pieces would each see the other's.
 */
static void stacked_count_piece(struct iotrace_trace *trace, struct bio *piece, u32 bytes,
				blk_status_t status)
{
	unsigned int left = IOTRACE_MAX_BIOS;
	struct iotrace_inflight_entry *entry;
	bool is_stale;
	u32 whole;

	if (!bytes)
		return;
	for (; !(entry = stacked_find(trace, piece, &is_stale)) || is_stale;
	     piece = piece->bi_private)
		if (!--left || !stacked_may_be_piece(piece))
			return;
	/* The end of an empty bio counts as one byte. */
	whole = entry->io.bytes ?: 1;
	stacked_note_error(entry, status);
	if ((u32)atomic_add_return(bytes, &entry->pieces_done) == whole)
		stacked_finish(trace, entry);
}

/* For a bio that ends outside a request. What any request has done is no longer in its size. */
static void stacked_count_rest(struct iotrace_trace *trace, struct bio *bio)
{
	if (unlikely(stacked_may_be_piece(bio)))
		stacked_count_piece(trace, bio, bio->bi_iter.bi_size, bio->bi_status);
}

void iotrace_stacked_end(struct iotrace_trace *trace, struct bio *bio)
{
	unsigned long flags;

	/* A kernel that has been mended has both hooks, and a piece must be counted once. */
	if (!stacked_is_active(trace) || stacked_ends_by_kprobe(bio))
		return;
	local_irq_save(flags);
	stacked_count_rest(trace, bio);
	stacked_complete(trace, bio, BLK_STS_OK);
	/* If the bio that waits for it has been in a request, that has no tracepoint of its own. */
	if (stacked_is_chained(bio) && !bio_flagged(bio->bi_private, BIO_TRACE_COMPLETION))
		stacked_complete_chain(trace, bio->bi_private, bio->bi_status);
	local_irq_restore(flags);
}

void iotrace_stacked_end_chained(struct iotrace_trace *trace, struct bio *bio)
{
	unsigned long flags;

	if (!stacked_is_active(trace) || !stacked_is_in_chain(bio) || !stacked_is_last(bio))
		return;
	local_irq_save(flags);
	stacked_count_rest(trace, bio);
	stacked_complete_chain(trace, bio, BLK_STS_OK);
	local_irq_restore(flags);
}

/* A request has completed @bytes of @bio, which are all that it had left if it @ends. */
static void stacked_advance(struct iotrace_trace *trace, struct bio *bio, u32 bytes, bool ends,
			    blk_status_t status)
{
	unsigned long flags;

	local_irq_save(flags);
	if (unlikely(stacked_is_in_chain(bio))) {
		stacked_count_piece(trace, bio, bytes, status);
		if (ends)
			stacked_drop_origin(trace, bio);
	}
	/* This also serves a bio whose bytes do not add up, since a driver has trimmed a piece. */
	if (ends)
		stacked_complete_chain(trace, bio, status);
	local_irq_restore(flags);
}

void iotrace_stacked_end_request(struct iotrace_trace *trace, struct request *rq,
				 blk_status_t status, unsigned int bytes)
{
	bool is_early = rq->rq_flags & RQF_FLUSH_SEQ;
	unsigned int left = IOTRACE_MAX_BIOS;
	struct bio *bio;

	if (!stacked_is_active(trace))
		return;
	for (bio = rq->bio; bio && left; bio = bio->bi_next, left--) {
		u32 size = bio->bi_iter.bi_size;

		if (size > bytes) {
			stacked_advance(trace, bio, bytes, false, status);
			break;
		}
		/* In a flush sequence a bio outlives its data, so one byte waits for its true end. */
		if (unlikely(is_early))
			stacked_advance(trace, bio, size - !!size, false, status);
		else
			stacked_advance(trace, bio, size ?: 1, true, status);
		bytes -= size;
	}
}
