// SPDX-License-Identifier: GPL-2.0
/*
 * The tracepoint handlers. Those that report a completion or an issue run in any
 * context but NMI; the others in the task that caused it. Newer kernels may preempt
 * them, so what they call turns interrupts off for itself.
 */
#include <linux/blk-mq.h>
#include <trace/events/block.h>

#include "block/engine.h"
#include "block/hook_points.h"
#include "block/pairing.h"
#include "block/plain.h"
#include "block/request.h"
#include "block/stacked.h"
#include "compat/block.h"

static void tracepoint_io_start(void *trace, struct request *rq)
{
	struct gendisk *disk;

	rcu_read_lock_sched_notrace();
	disk = iotrace_block_disk(trace, rq);
	if (disk && unlikely(!iotrace_plain_start(trace, rq->bio))) {
		iotrace_plain_leave(trace, rq->bio, NULL);
		__iotrace_block_start(trace, rq, disk);
	}
	rcu_read_unlock_sched_notrace();
}

static void tracepoint_getrq(void *trace, IOTRACE_GETRQ)
{
	rcu_read_lock_sched_notrace();
	if (iotrace_block_sift(trace, iotrace_bio_disk(bio)) &&
	    unlikely(!iotrace_plain_start(trace, bio))) {
		iotrace_plain_leave(trace, bio, NULL);
		iotrace_block_start_bio(trace, bio);
	}
	rcu_read_unlock_sched_notrace();
}

static void tracepoint_rq_merge(void *trace, IOTRACE_RQ_EVENT)
{
	iotrace_block_merge(trace, rq);
}

static bool has_origins(const struct iotrace_trace *trace)
{
	return READ_ONCE(iotrace_block(trace)->engine.follows_bios);
}

/* A second handler on a tracepoint would cost each call a loop, so these two also serve bios. */
static void tracepoint_rq_issue(void *trace, IOTRACE_RQ_EVENT)
{
	struct gendisk *disk;

	rcu_read_lock_sched_notrace();
	disk = iotrace_block_disk(trace, rq);
	if (!disk || unlikely(!iotrace_plain_issue(trace, rq))) {
		if (disk) {
			iotrace_plain_leave_request(trace, rq);
			__iotrace_block_issue(trace, rq, disk);
		}
		if (has_origins(trace) && iotrace_rq_is_handed_down(rq))
			iotrace_origin_hand_down(trace, rq);
	}
	rcu_read_unlock_sched_notrace();
}

static __always_inline void tracepoint_end_bios(struct iotrace_trace *trace, struct request *rq,
						blk_status_t status, unsigned int bytes,
						bool may_be_traced)
{
	if (READ_ONCE(iotrace_block(trace)->has_stacked))
		iotrace_stacked_end_request(trace, rq, status, bytes);
	if (has_origins(trace) && (may_be_traced || iotrace_rq_is_handed_down(rq)))
		iotrace_origin_end_request(trace, rq, bytes);
}

static noinline void tracepoint_complete_other(struct iotrace_trace *trace, struct request *rq,
					       blk_status_t status, unsigned int bytes,
					       struct gendisk *disk)
{
	/* After an issue, any other bio that was plain has been taken over. */
	if (rq->bio == rq->biotail || !blk_mq_request_started(rq))
		iotrace_plain_leave_request(trace, rq);
	__iotrace_block_complete(trace, rq, status, bytes, disk);
	tracepoint_end_bios(trace, rq, status, bytes, true);
}

static void tracepoint_rq_complete(void *trace, IOTRACE_RQ_COMPLETE)
{
	struct gendisk *disk;

	rcu_read_lock_sched_notrace();
	disk = iotrace_block_disk(trace, rq);
	if (!disk)
		tracepoint_end_bios(trace, rq, iotrace_rq_status(error), bytes, false);
	else if (unlikely(error || !iotrace_plain_complete(trace, rq, bytes, disk)))
		tracepoint_complete_other(trace, rq, iotrace_rq_status(error), bytes, disk);
	rcu_read_unlock_sched_notrace();
}

/*
 * The kernel skips a kprobe that interrupts another kprobe's handler, as
 * completions do. This fires just after the kprobe would have.
 */
static void tracepoint_rq_complete_skipped(void *trace, IOTRACE_RQ_COMPLETE)
{
	if (iotrace_engine_leaves_end(trace, rq) ||
	    (iotrace_engine_skipped_ends(trace) && iotrace_block_is_tracked(trace, rq)))
		iotrace_block_complete(trace, rq, iotrace_rq_status(error), bytes);
	tracepoint_end_bios(trace, rq, iotrace_rq_status(error), bytes,
			    iotrace_trace_is_running(trace));
}

static void tracepoint_bio_queue(void *trace, IOTRACE_BIO_QUEUE)
{
	struct gendisk *disk;
	bool is_plain;

	rcu_read_lock_sched_notrace();
	disk = iotrace_block_sift(trace, iotrace_bio_disk(bio));
	is_plain = disk && iotrace_plain_queue(trace, bio, disk);
	rcu_read_unlock_sched_notrace();
	if (likely(is_plain))
		return;
	if (has_origins(trace) && (disk || iotrace_bio_is_handed_down(bio)))
		iotrace_origin_submit(trace, bio, IOTRACE_BIO_QUEUED);
	iotrace_stacked_start(trace, bio);
}

static void tracepoint_bio_complete(void *trace, struct request_queue *queue, struct bio *bio)
{
	struct gendisk *disk = bio ? iotrace_bio_disk(bio) : NULL;

	/* NVMe reports a multipath head's bio before it has its status, or a NULL one. */
	if (!disk || queue != disk->queue)
		return;
	iotrace_stacked_end(trace, bio);
	/* It has failed before it got a request. */
	if (queue_is_mq(queue) && has_origins(trace)) {
		iotrace_plain_fail(trace, bio);
		iotrace_origin_fail(trace, bio);
	}
}

/*
 * The start of struct nvme_request, which is private, and follows each of NVMe's requests.
 * The block layer takes a command that completes in a batch for a success.
 */
struct nvme_outcome {
	void *command;
	u64 result;
	u8 unused[3];
	u16 status;
};

static void tracepoint_nvme_complete(void *trace, struct request *rq)
{
	const struct nvme_outcome *outcome = blk_mq_rq_to_pdu(rq);

	if (unlikely(blk_rq_is_passthrough(rq)) && outcome->status)
		iotrace_block_fail(trace, rq);
}

/* Attaching by name checks no prototype, so the compiler does it here. */
static void __maybe_unused tracepoint_check_prototypes(void)
{
	check_trace_callback_type_block_io_start(tracepoint_io_start);
	check_trace_callback_type_block_getrq(tracepoint_getrq);
	check_trace_callback_type_block_rq_merge(tracepoint_rq_merge);
	check_trace_callback_type_block_rq_issue(tracepoint_rq_issue);
	check_trace_callback_type_block_rq_complete(tracepoint_rq_complete);
	check_trace_callback_type_block_rq_complete(tracepoint_rq_complete_skipped);
	check_trace_callback_type_block_bio_queue(tracepoint_bio_queue);
	check_trace_callback_type_block_bio_complete(tracepoint_bio_complete);
}

const struct iotrace_hook_point iotrace_tp_io_start = {
	.name = "block_io_start",
	.tracepoint = tracepoint_io_start,
};

const struct iotrace_hook_point iotrace_tp_getrq = {
	.name = "block_getrq",
	.tracepoint = tracepoint_getrq,
};

/* Without it, a merged request that found the table full is counted as lost. */
const struct iotrace_hook_point iotrace_tp_rq_merge = {
	.name = "block_rq_merge",
	.tracepoint = tracepoint_rq_merge,
	.optional = true,
};

const struct iotrace_hook_point iotrace_tp_rq_issue = {
	.name = "block_rq_issue",
	.tracepoint = tracepoint_rq_issue,
};

const struct iotrace_hook_point iotrace_tp_rq_complete = {
	.name = "block_rq_complete",
	.tracepoint = tracepoint_rq_complete,
};

const struct iotrace_hook_point iotrace_tp_rq_complete_skipped = {
	.name = "block_rq_complete",
	.tracepoint = tracepoint_rq_complete_skipped,
	.optional = true,
};

const struct iotrace_hook_point iotrace_tp_bio_queue = {
	.name = "block_bio_queue",
	.tracepoint = tracepoint_bio_queue,
};

const struct iotrace_hook_point iotrace_tp_bio_complete = {
	.name = "block_bio_complete",
	.tracepoint = tracepoint_bio_complete,
};

const struct iotrace_hook_point iotrace_tp_nvme_complete = {
	.name = "nvme_complete_rq",
	.module = "nvme_core",
	.is_built_in = IS_BUILTIN(CONFIG_NVME_CORE),
	.tracepoint = tracepoint_nvme_complete,
	.absent = !IOTRACE_ENDS_IN_BATCHES,
	.optional = true,
};
