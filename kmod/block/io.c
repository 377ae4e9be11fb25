// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>

#include "block/content.h"
#include "block/io.h"
#include "core/lua.h"
#include "core/ustack.h"
#include "fs/writeback_owner.h"

#define TICKET_CPU_SHIFT 48

static_assert(IOTRACE_COMM_SIZE == TASK_COMM_LEN);
static_assert(IOTRACE_DEV(5, 7) == MKDEV(5, 7));

struct iotrace_slot *iotrace_io_claim(struct iotrace_trace *trace, const void *key, dev_t dev)
{
	struct iotrace_slot *slot = iotrace_flight_claim(&trace->flight, key);

	if (likely(slot))
		iotrace_io_init(trace, slot, dev);
	else if (!READ_ONCE(trace->table_full))
		WRITE_ONCE(trace->table_full, true);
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

void iotrace_io_begin_detail(struct iotrace_trace *trace, struct iotrace_slot *slot,
			     struct bio *bio)
{
	bool files = bio && (trace->config->flags & IOTRACE_F_FILES);

	if (!files || !iotrace_dirtiers_take_over(trace, slot, bio))
		iotrace_io_judge(trace, slot, bio);
	if (slot->verdict != IOTRACE_KEEP)
		return;
	if (files)
		iotrace_files_begin(trace, slot, bio);
	if ((trace->config->flags & IOTRACE_F_SUBMITS) &&
	    !(slot->io.flags & (IOTRACE_IO_NO_OWNER | IOTRACE_IO_KERNEL)) &&
	    !(slot->detail.flags & IOTRACE_DETAIL_WRITEBACK))
		io_write_submit(trace, slot);
}

void iotrace_io_adopt(struct iotrace_trace *trace, struct iotrace_slot *slot, struct bio *bio)
{
	slot->io.flags |= IOTRACE_IO_NO_OWNER | IOTRACE_IO_NO_START | IOTRACE_IO_NO_ISSUE;
	if (iotrace_io_place(trace, slot, bio))
		iotrace_io_judge(trace, slot, bio);
}

void iotrace_io_drop_ticket(struct iotrace_trace *trace, struct iotrace_slot *slot)
{
	if ((slot->io.flags & IOTRACE_IO_DETAIL) && slot->detail.ticket &&
	    !(slot->detail.flags & IOTRACE_DETAIL_BORROWED)) {
		struct iotrace_rec_drop rec = { .ticket = slot->detail.ticket };

		iotrace_names_write(trace, IOTRACE_REC_DROP, &rec.rec, sizeof(rec));
	}
}
