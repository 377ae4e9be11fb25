// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>

#include "block/charge.h"
#include "block/io.h"
#include "compat/uring.h"
#include "core/context.h"
#include "stacks/place.h"

static_assert(IOTRACE_DISK_NAME_SIZE == DISK_NAME_LEN);
static_assert(IOTRACE_COMM_SIZE == TASK_COMM_LEN);
static_assert(sizeof(struct iotrace_rec_io_origin) +
		      IOTRACE_MAX_SHARES * sizeof(struct iotrace_share) <
	      IOTRACE_RECORD_MAX);
static_assert(IOTRACE_DEV(5, 7) == MKDEV(5, 7));

struct iotrace_inflight_entry *iotrace_io_claim(struct iotrace_trace *trace, const void *key,
						dev_t dev)
{
	struct iotrace_inflight_entry *entry = iotrace_inflight_claim(iotrace_inflight(trace), key);

	if (likely(entry))
		iotrace_io_init(trace, entry, dev);
	else if (!READ_ONCE(iotrace_block(trace)->table_full))
		WRITE_ONCE(iotrace_block(trace)->table_full, true);
	return entry;
}

void iotrace_io_count_filtered(struct iotrace_trace *trace, u8 filter_result)
{
	if (filter_result != IOTRACE_ELSEWHERE)
		iotrace_count(trace, filtered);
	if (filter_result == IOTRACE_HIDDEN)
		iotrace_count(trace, hidden);
}

void iotrace_io_count_missed(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry)
{
	if (entry->filter_result == IOTRACE_KEEP)
		iotrace_count(trace, lost[IOTRACE_LOSS_HOOK_MISSED]);
	else
		iotrace_io_count_filtered(trace, entry->filter_result);
}

static noinline void io_write_submit(struct iotrace_trace *trace,
				     struct iotrace_inflight_entry *entry)
{
	struct iotrace_ring *ring = iotrace_ring_begin(trace->buffers);
	u64 submit_id = iotrace_context_begin(trace, ring);
	struct iotrace_rec_io_detail *rec;

	rec = iotrace_ring_reserve(ring, sizeof(*rec), IOTRACE_RANK_EVENT);
	if (rec) {
		entry->detail.ticket = submit_id;
		rec->io = entry->io;
		rec->io.op = entry->empty ? IOTRACE_OP_FLUSH : entry->io.op;
		rec->io.flags = (rec->io.flags & ~IOTRACE_IO_ORIGIN) | IOTRACE_IO_NO_ISSUE;
		rec->detail = entry->detail;
		iotrace_ring_commit(ring, IOTRACE_REC_SUBMIT, sizeof(*rec));
		iotrace_context_end(trace, ring, submit_id);
	} else {
		iotrace_count(trace, context_lost);
	}
	iotrace_ring_end(ring);
}

static void io_set_owner(struct iotrace_rec_io *io)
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
static void io_filter_owner(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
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

static bool io_is_command(const struct iotrace_inflight_entry *entry, struct bio *bio)
{
	return !bio || entry->io.op == IOTRACE_OP_PASSTHROUGH || !iotrace_bio_disk(bio);
}

void iotrace_io_find_owner(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
			   struct bio *bio)
{
	io_set_owner(&entry->io);
	if (entry->filter_result == IOTRACE_ELSEWHERE)
		return;
	if (entry->io.flags & IOTRACE_IO_ORIGIN)
		iotrace_charge_begin(trace, entry, io_is_command(entry, bio) ? NULL : bio);
	else
		io_filter_owner(trace, entry, bio);
}

void iotrace_io_submit(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
		       struct bio *bio)
{
	if (entry->filter_result != IOTRACE_KEEP)
		return;
	/* Only io_uring defers the stacks of a plain I/O. */
	if ((trace->config->flags & IOTRACE_F_DEFERRED) &&
	    (entry->stage ? iotrace_current_has_uring() : !io_is_command(entry, bio)))
		iotrace_charge_deferred(trace, entry, bio, false);
	if (!iotrace_filter_wants_context(trace) || !iotrace_context_wants_op(trace, entry->io.op))
		return;
	if (trace->config->flags & IOTRACE_F_PLACES)
		entry->detail.place = iotrace_place_of(
			trace, current, __this_cpu_read(iotrace_block(trace)->cpus->probed));
	if (entry->origin.via || (entry->io.flags & IOTRACE_OWNER_FLAGS))
		return;
	if (trace->config->flags & IOTRACE_F_BEGUN)
		entry->detail.ticket = iotrace_context_write(trace, IOTRACE_REC_BEGUN);
	else
		io_write_submit(trace, entry);
}

void iotrace_io_adopt(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
		      struct bio *bio)
{
	entry->io.flags |= IOTRACE_IO_NO_OWNER | IOTRACE_IO_NO_START | IOTRACE_IO_NO_ISSUE;
	if (entry->io.flags & IOTRACE_IO_ORIGIN)
		entry->origin.unknown = IOTRACE_UNKNOWN_BEFORE_TRACE;
	if (iotrace_io_place(trace, entry, bio))
		io_filter_owner(trace, entry, bio);
}

void iotrace_io_drop_submit(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry)
{
	if ((entry->io.flags & IOTRACE_IO_DETAIL) && entry->detail.ticket &&
	    !(entry->detail.flags & IOTRACE_DETAIL_BORROWED)) {
		struct iotrace_rec_drop rec = { .ticket = entry->detail.ticket };

		iotrace_names_write(trace, IOTRACE_REC_DROP, &rec.rec, sizeof(rec));
	}
}
