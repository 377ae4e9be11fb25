/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The life of an I/O's entry, for requests and for the bios of stacked devices alike.
 * Any context but NMI, with interrupts off. Nothing here takes a lock or allocates.
 *
 * Every I/O is counted once, when it ends: as delivered, filtered or lost.
 * What every I/O goes through is here, to be inlined, and the rest in io.c.
 */
#ifndef IOTRACE_BLOCK_IO_H
#define IOTRACE_BLOCK_IO_H

#include <linux/blkdev.h>

#include "block/source.h"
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
	if (unlikely(iotrace_config_has_detail(trace->config))) {
		entry->io.flags = IOTRACE_IO_DETAIL;
		entry->io.flags |= trace->config->flags & IOTRACE_F_FILES ? IOTRACE_IO_ORIGIN : 0;
		entry->detail = (struct iotrace_detail){};
		entry->origin = (struct iotrace_origin){};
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

/* The part of iotrace_io_begin() for a trace with files or submissions. */
void iotrace_io_begin_detail(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
			     struct bio *bio, unsigned long flags);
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

static __always_inline void iotrace_io_set_owner(struct iotrace_rec_io *io)
{
	if (unlikely(!iotrace_in_task()))
		io->flags |= IOTRACE_IO_NO_OWNER;
	if (unlikely(io->flags & IOTRACE_IO_NO_OWNER))
		return;
	io->pid = current->tgid;
	io->tid = current->pid;
	if (current->flags & PF_KTHREAD)
		io->flags |= IOTRACE_IO_KERNEL;
	iotrace_names_current(io->comm);
}

/* For a trace without origins, in which the owner is the submitter. */
static __always_inline void iotrace_io_filter_owner(struct iotrace_trace *trace,
						    struct iotrace_inflight_entry *entry,
						    struct bio *bio)
{
	bool is_current = !(entry->io.flags & IOTRACE_IO_NO_OWNER);
	struct cgroup *cgroup = iotrace_io_cgroup(bio, is_current ? current : NULL);

	entry->filter_result = iotrace_filter_owner(trace, entry->io.pid, entry->io.tid,
						    is_current ? entry->io.comm : NULL, cgroup);
	if (likely(cgroup && entry->filter_result == IOTRACE_KEEP)) {
		entry->io.cgroup = cgroup_id(cgroup);
		iotrace_names_cgroup(trace, cgroup);
	}
}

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
 * current task is its submitter. @bio is its first, or NULL. If interrupts were on in @flags,
 * they may be let in while stacks are read.
 */
static __always_inline void iotrace_io_begin(struct iotrace_trace *trace,
					     struct iotrace_inflight_entry *entry, struct bio *bio,
					     unsigned long flags)
{
	entry->io.start_ns = iotrace_now();
	iotrace_io_set_owner(&entry->io);
	if (iotrace_io_place(trace, entry, bio)) {
		if (unlikely(entry->io.flags & IOTRACE_IO_DETAIL))
			iotrace_io_begin_detail(trace, entry, bio, flags);
		else
			iotrace_io_filter_owner(trace, entry, bio);
	}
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

/* Within a write to @ring. Returns room for @size bytes that begin with the I/O, or NULL. */
static __always_inline void *iotrace_io_reserve(struct iotrace_trace *trace,
						struct iotrace_ring *ring,
						struct iotrace_inflight_entry *entry,
						struct gendisk *disk, u32 size)
{
	struct iotrace_rec_io *rec = NULL;

	if (!disk || iotrace_io_name_disk(trace, ring, disk))
		rec = iotrace_ring_reserve(ring, size, IOTRACE_RANK_EVENT);
	if (unlikely(!rec)) {
		iotrace_count(trace, lost[IOTRACE_LOSS_BUFFER_FULL]);
		return NULL;
	}
	/* The commit fills in the header. */
	memcpy((void *)rec + sizeof(rec->rec), (void *)&entry->io + sizeof(rec->rec),
	       sizeof(*rec) - sizeof(rec->rec));
	if (unlikely(!rec->issue_ns) && !(rec->flags & IOTRACE_IO_NO_ISSUE))
		rec->issue_ns = ring->now;
	iotrace_count(trace, delivered);
	return rec;
}

/* As iotrace_io_write(), for an entry with IOTRACE_IO_DETAIL. */
bool iotrace_io_write_detail(struct iotrace_trace *trace, struct iotrace_ring *ring,
			     struct iotrace_inflight_entry *entry, struct gendisk *disk);

/* Returns whether it wrote a record. */
static __always_inline bool iotrace_io_write(struct iotrace_trace *trace, struct iotrace_ring *ring,
					     struct iotrace_inflight_entry *entry,
					     struct gendisk *disk)
{
	bool has_detail = entry->io.flags & IOTRACE_IO_DETAIL;

	if (unlikely(!iotrace_filter_io(trace, &entry->io, has_detail ? entry->origin.held_ns : 0,
					ring->now))) {
		iotrace_io_count_filtered(trace, IOTRACE_FILTERED);
		return false;
	}
	if (has_detail)
		return iotrace_io_write_detail(trace, ring, entry, disk);
	if (unlikely(!iotrace_io_reserve(trace, ring, entry, disk, sizeof(entry->io))))
		return false;
	iotrace_ring_commit(ring, IOTRACE_REC_IO, sizeof(entry->io));
	return true;
}

/* Writes or counts an I/O that has ended. With @disk, it also names that. */
static __always_inline void iotrace_io_end(struct iotrace_trace *trace,
					   struct iotrace_inflight_entry *entry,
					   struct gendisk *disk)
{
	struct iotrace_ring *ring;
	bool written = false;

	if (likely(!entry->empty && entry->filter_result == IOTRACE_KEEP)) {
		ring = iotrace_ring_begin(trace->buffers);
		written = iotrace_io_write(trace, ring, entry, disk);
		iotrace_ring_end(ring);
	} else if (!entry->empty) {
		iotrace_io_count_filtered(trace, entry->filter_result);
	}
	if (unlikely(!written))
		iotrace_io_drop_submit(trace, entry);
}

#endif
