// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>

#include "compat.h"
#include "dirtier.h"
#include "files.h"
#include "filter.h"
#include "io.h"
#include "lua.h"
#include "names.h"
#include "ustack.h"

#define TICKET_CPU_SHIFT 48

static_assert(IOTRACE_COMM_SIZE == TASK_COMM_LEN);
static_assert(IOTRACE_DEV(5, 7) == MKDEV(5, 7));

struct iotrace_slot *iotrace_io_claim(struct iotrace_trace *trace, const void *key, dev_t dev)
{
	struct iotrace_slot *slot = iotrace_flight_claim(&trace->flight, key);

	if (unlikely(!slot)) {
		if (!READ_ONCE(trace->table_full))
			WRITE_ONCE(trace->table_full, true);
		return NULL;
	}
	slot->io.dev = dev;
	if (iotrace_config_has_detail(trace->config)) {
		slot->io.flags = IOTRACE_IO_DETAIL;
		memset(&slot->detail, 0, sizeof(slot->detail));
	}
	return slot;
}

void iotrace_io_count_filtered(struct iotrace_trace *trace, u8 verdict)
{
	if (verdict != IOTRACE_ELSEWHERE)
		iotrace_count(trace, filtered);
	if (verdict == IOTRACE_HIDDEN)
		iotrace_count(trace, hidden);
}

void iotrace_io_count_missed(struct iotrace_trace *trace, struct iotrace_slot *slot)
{
	if (slot->verdict == IOTRACE_KEEP)
		iotrace_count(trace, lost[IOTRACE_LOSS_HOOK_MISSED]);
	else
		iotrace_io_count_filtered(trace, slot->verdict);
}

static void io_set_owner(struct iotrace_rec_io *io)
{
	/* A breakpoint's handler counts as an NMI, and so as a hard interrupt too. */
	if (in_serving_softirq() || (in_hardirq() && !in_nmi()))
		io->flags |= IOTRACE_IO_NO_OWNER;
	if (io->flags & IOTRACE_IO_NO_OWNER)
		return;
	io->pid = current->tgid;
	io->tid = current->pid;
	io->flags |= current->flags & PF_KTHREAD ? IOTRACE_IO_KERNEL : 0;
	iotrace_names_current(io->comm);
}

/* The bio's cgroup comes first, since a throttled bio is submitted by a worker. */
static void io_judge_owner(struct iotrace_trace *trace, struct iotrace_slot *slot, struct bio *bio)
{
	bool is_current = !(slot->io.flags & IOTRACE_IO_NO_OWNER);
	struct cgroup *cgroup = iotrace_io_cgroup(bio, is_current ? current : NULL);

	slot->verdict = iotrace_filter_owner(trace, &slot->io, cgroup);
	if (cgroup && slot->verdict == IOTRACE_KEEP) {
		slot->io.cgroup = cgroup_id(cgroup);
		iotrace_names_cgroup(trace, cgroup);
	}
}

/* Returns false if the I/O is on a partition that is not traced. */
static bool io_place(struct iotrace_trace *trace, struct iotrace_slot *slot, struct bio *bio)
{
	struct block_device *bdev = bio ? bio->bi_bdev : NULL;

	/* The bios of a clone still name the device above. */
	if (bdev && bdev_partno(bdev) && !slot->is_clone)
		slot->io.partition = bdev_partno(bdev);
	if (likely(!trace->config->has_partitions) ||
	    iotrace_filter_partition(trace, slot->io.dev, slot->io.partition))
		return true;
	slot->verdict = IOTRACE_ELSEWHERE;
	return false;
}

static void io_write_submit(struct iotrace_trace *trace, struct iotrace_slot *slot)
{
	struct iotrace_ring *ring = iotrace_ring_begin(trace->buffers);
	struct iotrace_rec_io_detail *rec;
	u64 ticket = (u64)smp_processor_id() << TICKET_CPU_SHIFT |
		     __this_cpu_inc_return(trace->cpus->tickets);

	if (!iotrace_lua_write_stack(trace, ring, ticket))
		iotrace_count(trace, context_lost);
	rec = iotrace_ring_reserve(ring, sizeof(*rec), IOTRACE_RANK_EVENT);
	if (rec) {
		slot->detail.ticket = ticket;
		rec->io = slot->io;
		rec->io.op = slot->empty ? IOTRACE_OP_FLUSH : slot->io.op;
		rec->io.flags |= IOTRACE_IO_NO_ISSUE;
		rec->detail = slot->detail;
		iotrace_ring_commit(ring, IOTRACE_REC_SUBMIT, sizeof(*rec));
	}
	if (!rec || !iotrace_ustack_write(trace, ring, slot->detail.ticket))
		iotrace_count(trace, context_lost);
	iotrace_ring_end(ring);
}

static noinline void io_begin_detail(struct iotrace_trace *trace, struct iotrace_slot *slot,
				     struct bio *bio)
{
	bool files = bio && (trace->config->flags & IOTRACE_F_FILES);

	if (!files || !iotrace_dirtiers_take_over(trace, slot, bio))
		io_judge_owner(trace, slot, bio);
	if (slot->verdict != IOTRACE_KEEP)
		return;
	if (files)
		iotrace_files_begin(trace, slot, bio);
	if ((trace->config->flags & IOTRACE_F_SUBMITS) &&
	    !(slot->io.flags & (IOTRACE_IO_NO_OWNER | IOTRACE_IO_KERNEL)) &&
	    !(slot->detail.flags & IOTRACE_DETAIL_WRITEBACK))
		io_write_submit(trace, slot);
}

void iotrace_io_begin(struct iotrace_trace *trace, struct iotrace_slot *slot, struct bio *bio)
{
	slot->io.start_ns = ktime_get_ns();
	io_set_owner(&slot->io);
	if (io_place(trace, slot, bio)) {
		if (slot->io.flags & IOTRACE_IO_DETAIL)
			io_begin_detail(trace, slot, bio);
		else
			io_judge_owner(trace, slot, bio);
	}
	iotrace_io_list(slot);
}

void iotrace_io_adopt(struct iotrace_trace *trace, struct iotrace_slot *slot, struct bio *bio)
{
	slot->io.flags |= IOTRACE_IO_NO_OWNER | IOTRACE_IO_NO_START | IOTRACE_IO_NO_ISSUE;
	if (io_place(trace, slot, bio))
		io_judge_owner(trace, slot, bio);
}

void iotrace_io_drop_ticket(struct iotrace_trace *trace, struct iotrace_slot *slot)
{
	struct iotrace_rec_drop *rec;
	struct iotrace_ring *ring;

	if (!(slot->io.flags & IOTRACE_IO_DETAIL) || !slot->detail.ticket ||
	    (slot->detail.flags & IOTRACE_DETAIL_BORROWED))
		return;
	ring = iotrace_ring_begin(trace->buffers);
	rec = iotrace_ring_reserve(ring, sizeof(*rec), IOTRACE_RANK_NAME);
	if (rec) {
		rec->ticket = slot->detail.ticket;
		iotrace_ring_commit(ring, IOTRACE_REC_DROP, sizeof(*rec));
	} else {
		iotrace_count(trace, context_lost);
	}
	iotrace_ring_end(ring);
}

/* Returns whether it wrote a record. */
static bool io_write(struct iotrace_trace *trace, struct iotrace_ring *ring,
		     struct iotrace_slot *slot, struct gendisk *disk)
{
	bool has_detail = slot->io.flags & IOTRACE_IO_DETAIL;
	struct iotrace_rec_io_detail *rec = NULL;
	u32 size = has_detail ? sizeof(*rec) : sizeof(rec->io);

	if (!iotrace_filter_io(trace, &slot->io, ring->now)) {
		iotrace_io_count_filtered(trace, IOTRACE_FILTERED);
		return false;
	}
	if (!disk || iotrace_names_disk(trace, ring, disk))
		rec = iotrace_ring_reserve(ring, size, IOTRACE_RANK_EVENT);
	if (unlikely(!rec)) {
		iotrace_count(trace, lost[IOTRACE_LOSS_BUFFER_FULL]);
		return false;
	}
	rec->io = slot->io;
	if (has_detail)
		rec->detail = slot->detail;
	if (unlikely(!rec->io.issue_ns) && !(rec->io.flags & IOTRACE_IO_NO_ISSUE))
		rec->io.issue_ns = ring->now;
	iotrace_ring_commit(ring, IOTRACE_REC_IO, size);
	iotrace_count(trace, delivered);
	return true;
}

void iotrace_io_end(struct iotrace_trace *trace, struct iotrace_slot *slot, struct gendisk *disk)
{
	struct iotrace_ring *ring;
	bool written = false;

	if (likely(!slot->empty && slot->verdict == IOTRACE_KEEP)) {
		ring = iotrace_ring_begin(trace->buffers);
		written = io_write(trace, ring, slot, disk);
		iotrace_ring_end(ring);
	} else if (!slot->empty) {
		iotrace_io_count_filtered(trace, slot->verdict);
	}
	if (!written)
		iotrace_io_drop_ticket(trace, slot);
}
