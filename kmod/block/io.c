// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>

#include "block/charge.h"
#include "block/io.h"
#include "core/context.h"
#include "core/last_io.h"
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

bool __iotrace_io_name_disk(struct iotrace_ring *ring, struct gendisk *disk, u64 *named, u64 key)
{
	struct iotrace_rec_disk *rec;

	rec = iotrace_ring_reserve(ring, sizeof(*rec), IOTRACE_RANK_NAME);
	if (!rec)
		return false;
	rec->dev = (dev_t)key;
	rec->sequence = key >> 32;
	strscpy_pad(rec->name, disk->disk_name, sizeof(rec->name));
	iotrace_ring_commit(ring, IOTRACE_REC_DISK, sizeof(*rec));
	*named = key;
	return true;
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

static void io_write_submit(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
			    unsigned long flags)
{
	struct iotrace_ring *ring = iotrace_ring_begin(trace->buffers);
	u64 submit_id = iotrace_context_begin(trace, ring, !irqs_disabled_flags(flags));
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

void iotrace_io_begin_detail(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
			     struct bio *bio, unsigned long flags)
{
	bool is_command = entry->io.op == IOTRACE_OP_PASSTHROUGH || (bio && !iotrace_bio_disk(bio));

	if (entry->io.flags & IOTRACE_IO_ORIGIN)
		iotrace_charge_begin(trace, entry, is_command ? NULL : bio);
	else
		iotrace_io_filter_owner(trace, entry, bio);
	if (likely(!(trace->config->flags & IOTRACE_F_SUBMITS)) ||
	    entry->filter_result != IOTRACE_KEEP || !iotrace_filter_wants_context(trace) ||
	    !iotrace_context_wants_op(trace, entry->io.op))
		return;
	if (trace->config->flags & IOTRACE_F_PLACES)
		entry->detail.place = iotrace_place_of(
			trace, current, __this_cpu_read(iotrace_block(trace)->cpus->probed));
	if (!entry->origin.via && !(entry->io.flags & (IOTRACE_IO_NO_OWNER | IOTRACE_IO_KERNEL)))
		io_write_submit(trace, entry, flags);
}

bool iotrace_io_write_detail(struct iotrace_trace *trace, struct iotrace_ring *ring,
			     struct iotrace_inflight_entry *entry, struct gendisk *disk)
{
	struct iotrace_parts *parts = entry->list ? iotrace_charge_parts(trace, entry) : NULL;
	bool has_origin = entry->io.flags & IOTRACE_IO_ORIGIN;
	u32 nr_shares = parts ? parts->count : 0, size;
	struct iotrace_rec_io_origin *rec;

	size = has_origin ? struct_size(rec, shares, nr_shares) :
			    sizeof(struct iotrace_rec_io_detail);
	rec = iotrace_io_reserve(trace, ring, entry, disk, size);
	if (unlikely(!rec))
		return false;
	rec->detail = entry->detail;
	if (has_origin) {
		rec->origin = entry->origin;
		rec->origin.nr_shares = nr_shares;
	}
	if (unlikely(parts))
		iotrace_charge_put_shares(trace, entry, parts, rec->shares);
	iotrace_ring_commit(ring, IOTRACE_REC_IO, size);
	if (trace->config->flags & IOTRACE_F_WAITS)
		iotrace_last_io_set(trace, ring->now);
	return true;
}

void iotrace_io_adopt(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
		      struct bio *bio)
{
	entry->io.flags |= IOTRACE_IO_NO_OWNER | IOTRACE_IO_NO_START | IOTRACE_IO_NO_ISSUE;
	if (entry->io.flags & IOTRACE_IO_ORIGIN)
		entry->origin.unknown = IOTRACE_UNKNOWN_BEFORE_TRACE;
	if (iotrace_io_place(trace, entry, bio))
		iotrace_io_filter_owner(trace, entry, bio);
}

void iotrace_io_drop_submit(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry)
{
	if ((entry->io.flags & IOTRACE_IO_DETAIL) && entry->detail.ticket &&
	    !(entry->detail.flags & IOTRACE_DETAIL_BORROWED)) {
		struct iotrace_rec_drop rec = { .ticket = entry->detail.ticket };

		iotrace_names_write(trace, IOTRACE_REC_DROP, &rec.rec, sizeof(rec));
	}
}
