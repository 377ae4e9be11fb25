// SPDX-License-Identifier: GPL-2.0
#include <linux/sizes.h>

#include "core/context.h"
#include "core/filter.h"
#include "core/irq.h"
#include "core/names.h"
#include "fileop/op.h"
#include "fs/cancel.h"

static u32 ops_count(const struct iotrace_config *config)
{
	return iotrace_config_scale(config, 2, SZ_1K, SZ_256K);
}

size_t iotrace_op_memory(const struct iotrace_config *config)
{
	return iotrace_cache_memory(ops_count(config), sizeof(struct iotrace_pending));
}

int iotrace_op_init(struct iotrace_trace *trace)
{
	return iotrace_cache_init(&iotrace_fileop(trace)->pending, ops_count(trace->config),
				  sizeof(struct iotrace_pending));
}

bool iotrace_op_is_wanted(struct iotrace_trace *trace)
{
	unsigned long flags;
	bool is_wanted;

	if (!iotrace_trace_is_running(trace) || current->tgid == trace->config->owner ||
	    (current->flags & PF_KTHREAD))
		return false;
	local_irq_save(flags);
	is_wanted = iotrace_filter_current_often(trace);
	local_irq_restore(flags);
	return is_wanted;
}

void iotrace_op_drop(struct iotrace_trace *trace, const struct iotrace_pending *op)
{
	struct iotrace_rec_drop rec = { .ticket = op->rec.ticket };

	iotrace_names_write(trace, IOTRACE_REC_DROP, &rec.rec, sizeof(rec));
}

void iotrace_op_lose(struct iotrace_trace *trace, const struct iotrace_pending *op,
		     enum iotrace_loss cause)
{
	unsigned long flags;

	local_irq_save(flags);
	iotrace_count(trace, lost[cause]);
	iotrace_op_drop(trace, op);
	local_irq_restore(flags);
}

/* With interrupts off. Gives @op its start and its ticket. */
static void op_write_begin(struct iotrace_trace *trace, struct iotrace_rec_file_op *op)
{
	struct iotrace_ring *ring = iotrace_ring_begin(trace->buffers);
	struct iotrace_rec_file_op *rec;

	op->ticket = iotrace_context_begin(trace, ring);
	op->start_ns = ring->now;
	rec = iotrace_ring_reserve(ring, sizeof(*rec), IOTRACE_RANK_EVENT);
	if (likely(rec)) {
		*rec = *op;
		iotrace_ring_commit(ring, IOTRACE_REC_FILE_BEGIN, sizeof(*rec));
		iotrace_context_end(trace, ring, op->ticket);
	} else {
		iotrace_count(trace, context_lost);
	}
	iotrace_ring_end(ring);
}

/* With interrupts off. */
static void op_keep(struct iotrace_trace *trace, u64 key, const struct iotrace_pending *op)
{
	struct iotrace_cache *pending = &iotrace_fileop(trace)->pending;
	struct iotrace_pending *entry;
	bool is_new;
	int at = iotrace_cache_lock(pending, key, &is_new);

	if (unlikely(at < 0)) {
		if (op->rec.ticket)
			iotrace_op_lose(trace, op, IOTRACE_LOSS_TABLE_FULL);
		return;
	}
	entry = iotrace_cache_slot(pending, at);
	if (unlikely(entry->rec.ticket))
		iotrace_op_lose(trace, entry,
				is_new ? IOTRACE_LOSS_TABLE_FULL : IOTRACE_LOSS_HOOK_MISSED);
	entry->rec = op->rec;
	entry->proof = op->proof;
	entry->is_fixed = op->is_fixed;
	iotrace_cache_unlock(pending, at, op->rec.ticket);
}

void iotrace_op_leave_proof(struct iotrace_trace *trace, u64 key, u64 proof)
{
	unsigned long flags;

	local_irq_save(flags);
	op_keep(trace, key, &(struct iotrace_pending){ .proof = proof });
	local_irq_restore(flags);
}

bool iotrace_op_has_proof(struct iotrace_trace *trace, u64 key, u64 proof)
{
	struct iotrace_pending op;

	return iotrace_cache_read(&iotrace_fileop(trace)->pending, key, &op, sizeof(op)) >= 0 &&
	       !op.rec.ticket && op.proof == proof;
}

static void op_prepare(struct iotrace_rec_file_op *rec, const struct iotrace_ask *ask)
{
	bool has_offset = ask->op == IOTRACE_FILE_TRUNCATE ||
			  (ask->is_fixed && ask->offset != IOTRACE_AT_POSITION &&
			   iotrace_op_moves_data(ask->op));

	*rec = (struct iotrace_rec_file_op){
		.offset = has_offset ? ask->offset : 0,
		.pid = current->tgid,
		.tid = current->pid,
		.flags = (has_offset ? 0 : IOTRACE_FILE_OP_NO_OFFSET) |
			 (ask->op == IOTRACE_FILE_READ ? IOTRACE_FILE_OP_NO_CACHED : 0),
		.syscall = ask->syscall,
		.op = ask->op,
		.way = ask->way,
	};
}

void iotrace_op_begin(struct iotrace_trace *trace, u64 key, u64 proof,
		      const struct iotrace_ask *ask, struct file *file)
{
	struct iotrace_pending op;
	struct cgroup *cgroup;
	unsigned long flags;

	op_prepare(&op.rec, ask);
	op.proof = proof;
	op.is_fixed = ask->is_fixed;
	if (!(file ? iotrace_ask_describe_file(trace, ask, file, &op.rec) :
		     iotrace_ask_describe(trace, ask, &op.rec)))
		return;
	flags = iotrace_irq_save(trace);
	cgroup = iotrace_task_cgroup(current);
	iotrace_names_cgroup(trace, cgroup);
	op.rec.cgroup = cgroup_id(cgroup);
	iotrace_names_current(op.rec.comm);
	iotrace_names_task(op.rec.process, READ_ONCE(current->group_leader));
	op_write_begin(trace, &op.rec);
	op_keep(trace, key, &op);
	iotrace_irq_restore(trace, flags);
}

bool iotrace_op_take(struct iotrace_trace *trace, u64 key, struct iotrace_pending *op)
{
	struct iotrace_cache *pending = &iotrace_fileop(trace)->pending;
	struct iotrace_pending *entry;
	unsigned long flags;
	int at;

	local_irq_save(flags);
	at = iotrace_cache_lock_known(pending, key);
	if (at >= 0) {
		entry = iotrace_cache_slot(pending, at);
		op->rec = entry->rec;
		op->proof = entry->proof;
		op->is_fixed = entry->is_fixed;
		entry->rec.ticket = 0;
		iotrace_cache_drop(pending, at, key);
		iotrace_cache_unlock(pending, at, false);
	}
	local_irq_restore(flags);
	return at >= 0 && op->rec.ticket && iotrace_trace_is_running(trace);
}

static void op_set_result(struct iotrace_rec_file_op *rec, long result)
{
	/* The kernel is about to restart the call, or to tell the program that it was interrupted. */
	if (result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK && result != -ENOIOCTLCMD)
		result = -EINTR;
	rec->error = IS_ERR_VALUE(result) ? -result : 0;
	rec->bytes = 0;
	if (result > 0 && iotrace_op_moves_data(rec->op))
		rec->bytes = min_t(long, result, MAX_RW_COUNT);
	rec->cached = min(rec->cached, rec->bytes);
}

void iotrace_op_end(struct iotrace_trace *trace, struct iotrace_pending *op, long result)
{
	struct iotrace_rec_file_op *rec;
	struct iotrace_ring *ring;
	unsigned long flags;

	op_set_result(&op->rec, result);
	local_irq_save(flags);
	iotrace_cancel_flush(trace);
	ring = iotrace_ring_begin(trace->buffers);
	rec = iotrace_ring_reserve(ring, sizeof(*rec), IOTRACE_RANK_EVENT);
	if (likely(rec)) {
		*rec = op->rec;
		iotrace_ring_commit(ring, IOTRACE_REC_FILE_OP, sizeof(*rec));
		iotrace_count(trace, delivered);
	}
	iotrace_ring_end(ring);
	if (unlikely(!rec))
		iotrace_op_lose(trace, op, IOTRACE_LOSS_BUFFER_FULL);
	local_irq_restore(flags);
}
