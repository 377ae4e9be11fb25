// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>

#include "user/gap.h"

/* A GAP may use half of the room that events leave for names. */
static bool gap_write(struct iotrace_trace *trace)
{
	struct iotrace_ring *ring = iotrace_ring_begin(trace->buffers);
	struct iotrace_rec_gap *rec =
		iotrace_ring_reserve(ring, sizeof(*rec) + ring->size / 32, IOTRACE_RANK_NAME);

	if (rec) {
		rec->pid = current->tgid;
		rec->tid = current->pid;
		iotrace_ring_commit(ring, IOTRACE_REC_GAP, sizeof(*rec));
	}
	iotrace_ring_end(ring);
	return rec;
}

bool iotrace_gap_pay(struct iotrace_trace *trace)
{
	if (!gap_write(trace)) {
		atomic_inc(iotrace_gap_missed(trace));
		return false;
	}
	clear_bit(IOTRACE_GAP_OWED(current->pid), iotrace_user(trace)->gaps);
	return true;
}

/* It is written at once if it can be, so that the thread's next I/O is not put in an old call. */
void iotrace_gap_mark(struct iotrace_trace *trace)
{
	unsigned long *gaps = iotrace_user(trace)->gaps;

	atomic_inc(iotrace_gap_missed(trace));
	if (!test_bit(IOTRACE_GAP_OPEN(current->pid), gaps))
		return;
	clear_bit(IOTRACE_GAP_OPEN(current->pid), gaps);
	if (!gap_write(trace))
		set_bit(IOTRACE_GAP_OWED(current->pid), gaps);
}

void iotrace_gap_leave(struct iotrace_trace *trace, pid_t tid, bool is_exec)
{
	unsigned long *gaps = iotrace_user(trace)->gaps;
	bool was_open = test_and_clear_bit(IOTRACE_GAP_OPEN(tid), gaps);
	struct iotrace_rec_leave *rec;
	struct iotrace_ring *ring;

	/* Without its GAP, a LEAVE would end calls that may have returned long ago. */
	if (tid == current->pid && !iotrace_gap_admit(trace)) {
		iotrace_count(trace, context_lost);
		return;
	}
	ring = iotrace_ring_begin(trace->buffers);
	rec = iotrace_ring_reserve(ring, sizeof(*rec), IOTRACE_RANK_NAME);
	if (rec) {
		*rec = (typeof(*rec)){ .pid = current->tgid, .tid = tid, .is_exec = is_exec };
		/* A thread that exits has been counted out by now. */
		rec->is_last = is_exec || !atomic_read(&current->signal->live);
		iotrace_ring_commit(ring, IOTRACE_REC_LEAVE, sizeof(*rec));
	} else {
		iotrace_count(trace, context_lost);
		atomic_inc(iotrace_gap_missed(trace));
		if (was_open)
			set_bit(IOTRACE_GAP_OWED(tid), gaps);
	}
	iotrace_ring_end(ring);
}
