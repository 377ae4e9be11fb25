// SPDX-License-Identifier: GPL-2.0
/*
 * The tracepoint handlers. Those that report a start or a fork run in the task
 * that caused it; the others in any context but NMI. Newer kernels may preempt
 * them, so what they call turns interrupts off for itself.
 */
#include "compat.h"

#include <trace/events/block.h>
#include <trace/events/sched.h>

#include "block.h"
#include "engine.h"
#include "family.h"
#include "sites.h"

static void tracepoint_io_start(void *trace, struct request *rq)
{
	iotrace_block_start(trace, rq);
}

static void tracepoint_getrq(void *trace, struct bio *bio)
{
	iotrace_block_start_bio(trace, bio);
}

static void tracepoint_rq_issue(void *trace, struct request *rq)
{
	iotrace_block_issue(trace, rq);
}

static void tracepoint_rq_complete(void *trace, struct request *rq, blk_status_t status,
				   unsigned int bytes)
{
	iotrace_block_complete(trace, rq, status, bytes);
}

/*
 * The kernel skips a kprobe that interrupts another kprobe's handler, as
 * completions do. This fires just after the kprobe would have.
 */
static void tracepoint_rq_complete_skipped(void *trace, struct request *rq, blk_status_t status,
					   unsigned int bytes)
{
	if (iotrace_engine_leaves_end(trace, rq) ||
	    (iotrace_engine_skipped_ends(trace) && iotrace_block_is_tracked(trace, rq)))
		iotrace_block_complete(trace, rq, status, bytes);
}

static void tracepoint_process_fork(void *trace, struct task_struct *parent,
				    struct task_struct *child)
{
	iotrace_family_fork(trace, parent, child);
}

/* Attaching by name checks no prototype, so the compiler does it here. */
static void __maybe_unused tracepoint_check_prototypes(void)
{
	check_trace_callback_type_block_io_start(tracepoint_io_start);
	check_trace_callback_type_block_getrq(tracepoint_getrq);
	check_trace_callback_type_block_rq_issue(tracepoint_rq_issue);
	check_trace_callback_type_block_rq_complete(tracepoint_rq_complete);
	check_trace_callback_type_block_rq_complete(tracepoint_rq_complete_skipped);
	check_trace_callback_type_sched_process_fork(tracepoint_process_fork);
}

const struct iotrace_site iotrace_tp_io_start = {
	.name = "block_io_start",
	.tracepoint = tracepoint_io_start,
};

const struct iotrace_site iotrace_tp_getrq = {
	.name = "block_getrq",
	.tracepoint = tracepoint_getrq,
};

const struct iotrace_site iotrace_tp_rq_issue = {
	.name = "block_rq_issue",
	.tracepoint = tracepoint_rq_issue,
};

const struct iotrace_site iotrace_tp_rq_complete = {
	.name = "block_rq_complete",
	.tracepoint = tracepoint_rq_complete,
};

const struct iotrace_site iotrace_tp_rq_complete_skipped = {
	.name = "block_rq_complete",
	.tracepoint = tracepoint_rq_complete_skipped,
	.optional = true,
};

const struct iotrace_site iotrace_tp_process_fork = {
	.name = "sched_process_fork",
	.tracepoint = tracepoint_process_fork,
};
