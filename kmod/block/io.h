/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The life of an I/O's entry, for requests and for the bios of stacked devices alike.
 * Any context but NMI, with interrupts off but for iotrace_io_init() and iotrace_io_list().
 * Nothing here takes a lock or allocates.
 *
 * Every I/O is counted once, when it ends: as delivered, filtered or lost.
 * What every I/O goes through is here, to be inlined, and the rest in io.c.
 */
#ifndef IOTRACE_BLOCK_IO_H
#define IOTRACE_BLOCK_IO_H

#include <linux/blkdev.h>

#include "block/charge.h"
#include "block/source.h"
#include "block/tally.h"
#include "compat/block.h"
#include "compat/task.h"
#include "core/clock.h"
#include "core/filter.h"
#include "core/names.h"
#include "core/owners.h"

/* Makes an entry that has just been claimed an I/O's. */
static __always_inline void iotrace_io_init(struct iotrace_trace *trace,
					    struct iotrace_inflight_entry *entry, dev_t dev)
{
	entry->io.dev = dev;
	if (iotrace_config_has_detail(trace->config)) {
		entry->io.flags = IOTRACE_IO_DETAIL;
		entry->io.flags |= trace->config->flags & IOTRACE_F_FILES ? IOTRACE_IO_ORIGIN : 0;
		iotrace_words_clear(&entry->detail, sizeof(entry->detail));
		iotrace_words_clear(&entry->origin, sizeof(entry->origin));
		entry->list = 0;
		entry->owner = 0;
	}
}

/* Both have IOTRACE_IO_DETAIL. */
static inline void iotrace_io_copy_detail(struct iotrace_inflight_entry *to,
					  const struct iotrace_inflight_entry *from)
{
	to->detail = from->detail;
	to->origin = from->origin;
	to->list = from->list;
	to->owner = from->owner;
}

static inline u64 iotrace_io_held_ns(const struct iotrace_inflight_entry *entry)
{
	return entry->io.flags & IOTRACE_IO_DETAIL ? entry->origin.held_ns : 0;
}

/* For the audit: a hook has seen @bytes of an I/O, whatever becomes of that. */
static __always_inline void iotrace_io_see(struct iotrace_trace *trace, struct gendisk *disk,
					   blk_opf_t opf, u32 bytes)
{
	if (likely((opf & REQ_OP_MASK) != REQ_OP_DISCARD))
		iotrace_audit_see(iotrace_block(trace)->audit, iotrace_block(trace)->cpus->seen,
				  disk_devt(disk), bytes);
}

/* Returns an empty entry, or NULL. */
struct iotrace_inflight_entry *iotrace_io_claim(struct iotrace_trace *trace, const void *key,
						dev_t dev);

/* Two parts of iotrace_io_begin(): for what iotrace_charge_own() leaves, and for IOTRACE_F_SUBMITS. */
void iotrace_io_find_owner(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
			   struct bio *bio);
void iotrace_io_submit(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
		       struct bio *bio);
/* As iotrace_io_begin(), for an I/O that is older than the trace. */
void iotrace_io_adopt(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
		      struct bio *bio);

/* Lets a listing read @entry. */
static inline void iotrace_io_list(struct iotrace_inflight_entry *entry)
{
	/* Pairs with iotrace_inflight_copy(). */
	smp_store_release(&entry->listed, true);
}

/* Says that what @entry's SUBMIT began will have no IO record. */
void iotrace_io_drop_submit(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry);
/* Counts an I/O whose end was not seen. */
void iotrace_io_count_missed(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry);
void iotrace_io_count_filtered(struct iotrace_trace *trace, u8 filter_result);

/* Returns false if the I/O is on a partition that is not traced. */
static __always_inline bool iotrace_io_place(struct iotrace_trace *trace,
					     struct iotrace_inflight_entry *entry, struct bio *bio)
{
	/* The bios of a clone still name the device above. */
	if (bio && !entry->is_clone && iotrace_bio_disk(bio))
		entry->io.partition = iotrace_bio_partition(bio);
	if (likely(!trace->config->has_partitions) || (bio && !iotrace_bio_is_placed(bio)) ||
	    iotrace_filter_partition(trace, entry->io.dev, entry->io.partition))
		return true;
	entry->filter_result = IOTRACE_ELSEWHERE;
	return false;
}

/*
 * Fills @entry for an I/O that begins now. Unless it has IOTRACE_IO_NO_OWNER, the
 * current task is its submitter. @bio is its first, or NULL.
 */
static __always_inline void iotrace_io_begin(struct iotrace_trace *trace,
					     struct iotrace_inflight_entry *entry, struct bio *bio)
{
	entry->io.start_ns = iotrace_now();
	if (unlikely(!iotrace_io_place(trace, entry, bio) ||
		     !iotrace_charge_own(trace, entry, bio)))
		iotrace_io_find_owner(trace, entry, bio);
	if (unlikely(trace->config->flags & IOTRACE_F_SUBMITS))
		iotrace_io_submit(trace, entry, bio);
	iotrace_io_list(entry);
}

/* Writes the name, and then notes it in *@named. */
bool __iotrace_io_name_disk(struct iotrace_ring *ring, struct gendisk *disk, u64 *named, u64 key);

/* Within a write to @ring. Names @disk, unless this CPU has of late. False if there was no room. */
static __always_inline bool iotrace_io_name_disk(struct iotrace_trace *trace,
						 struct iotrace_ring *ring, struct gendisk *disk)
{
	struct iotrace_block_cpu *cpu = this_cpu_ptr(iotrace_block(trace)->cpus);
	u64 seq = iotrace_disk_sequence(disk);
	u64 *named = &cpu->named_disks[seq % ARRAY_SIZE(cpu->named_disks)];
	/* A device number is reused, and a disk takes commands before it has one. */
	u64 key = seq << 32 | disk_devt(disk);

	return likely(*named == key) || __iotrace_io_name_disk(ring, disk, named, key);
}

/* Within a write to @ring. Returns whether there was room for the I/O. */
bool iotrace_io_write(struct iotrace_trace *trace, struct iotrace_ring *ring,
		      const struct iotrace_inflight_entry *entry);

/* Likewise, for an I/O that the filters keep. It counts that either way. */
static __always_inline bool iotrace_io_deliver(struct iotrace_trace *trace,
					       struct iotrace_ring *ring,
					       const struct iotrace_inflight_entry *entry,
					       struct gendisk *disk)
{
	if ((!disk || likely(iotrace_io_name_disk(trace, ring, disk))) &&
	    ((iotrace_block(trace)->tallies &&
	      iotrace_tally_add(trace, entry, ring->now,
				disk ? iotrace_disk_sequence(disk) : entry->sequence)) ||
	     likely(iotrace_io_write(trace, ring, entry)))) {
		iotrace_count(trace, delivered);
		return true;
	}
	iotrace_count(trace, lost[IOTRACE_LOSS_BUFFER_FULL]);
	return false;
}

/*
 * Writes or counts an I/O that has ended. With @disk, it also names that. @is_plain is a constant,
 * which spares the tests for what a plain I/O cannot be.
 */
static __always_inline void iotrace_io_end(struct iotrace_trace *trace,
					   struct iotrace_inflight_entry *entry,
					   struct gendisk *disk, bool is_plain)
{
	struct iotrace_rec_io *io = &entry->io;
	bool is_empty = !is_plain && entry->empty, written = false;
	struct iotrace_ring *ring;
	u64 submit_ns = io->start_ns;

	if (likely(!is_empty && entry->filter_result == IOTRACE_KEEP)) {
		ring = iotrace_ring_begin(trace->buffers);
		if (!is_plain) {
			submit_ns = io->flags & IOTRACE_IO_NO_START ? trace->start_ns : submit_ns;
			submit_ns -= iotrace_io_held_ns(entry);
			if (unlikely(!io->issue_ns) && !(io->flags & IOTRACE_IO_NO_ISSUE))
				io->issue_ns = ring->now;
		}
		if (iotrace_filter_io(trace, io, ring->now - submit_ns))
			written = iotrace_io_deliver(trace, ring, entry, disk);
		else
			iotrace_count(trace, filtered);
		iotrace_ring_end(ring);
	} else if (!is_empty) {
		iotrace_io_count_filtered(trace, entry->filter_result);
	}
	if (!written && unlikely(trace->config->flags & IOTRACE_F_SUBMITS))
		iotrace_io_drop_submit(trace, entry);
}

#endif
