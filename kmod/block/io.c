// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>

#include "block/content.h"
#include "block/io.h"
#include "core/lua.h"
#include "core/ustack.h"
#include "fs/writeback_owner.h"

#define SUBMIT_ID_CPU_SHIFT 48

static_assert(IOTRACE_COMM_SIZE == TASK_COMM_LEN);
static_assert(IOTRACE_DEV(5, 7) == MKDEV(5, 7));

struct iotrace_inflight_entry *iotrace_io_claim(struct iotrace_trace *trace, const void *key,
						dev_t dev)
{
	struct iotrace_inflight_entry *entry = iotrace_inflight_claim(&trace->inflight, key);

	if (likely(entry))
		iotrace_io_init(trace, entry, dev);
	else if (!READ_ONCE(trace->table_full))
		WRITE_ONCE(trace->table_full, true);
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

static void io_write_submit(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry)
{
	struct iotrace_ring *ring = iotrace_ring_begin(trace->buffers);
	struct iotrace_rec_io_detail *rec;
	u64 submit_id = (u64)smp_processor_id() << SUBMIT_ID_CPU_SHIFT |
			__this_cpu_inc_return(trace->cpus->submit_ids);

	if (!iotrace_lua_write_stack(trace, ring, submit_id))
		iotrace_count(trace, context_lost);
	rec = iotrace_ring_reserve(ring, sizeof(*rec), IOTRACE_RANK_EVENT);
	if (rec) {
		entry->detail.ticket = submit_id;
		rec->io = entry->io;
		rec->io.op = entry->empty ? IOTRACE_OP_FLUSH : entry->io.op;
		rec->io.flags |= IOTRACE_IO_NO_ISSUE;
		rec->detail = entry->detail;
		iotrace_ring_commit(ring, IOTRACE_REC_SUBMIT, sizeof(*rec));
	}
	if (!rec || !iotrace_ustack_write(trace, ring, entry->detail.ticket))
		iotrace_count(trace, context_lost);
	iotrace_ring_end(ring);
}

void iotrace_io_begin_detail(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
			     struct bio *bio)
{
	bool files = bio && (trace->config->flags & IOTRACE_F_FILES);

	if (!files || !iotrace_writeback_owner_take_over(trace, entry, bio))
		iotrace_io_filter_owner(trace, entry, bio);
	if (entry->filter_result != IOTRACE_KEEP)
		return;
	if (files)
		iotrace_content_begin(trace, entry, bio);
	if ((trace->config->flags & IOTRACE_F_SUBMITS) &&
	    !(entry->io.flags & (IOTRACE_IO_NO_OWNER | IOTRACE_IO_KERNEL)) &&
	    !(entry->detail.flags & IOTRACE_DETAIL_WRITEBACK))
		io_write_submit(trace, entry);
}

void iotrace_io_adopt(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
		      struct bio *bio)
{
	entry->io.flags |= IOTRACE_IO_NO_OWNER | IOTRACE_IO_NO_START | IOTRACE_IO_NO_ISSUE;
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
