// SPDX-License-Identifier: GPL-2.0
/*
 * The kprobe handlers. Each runs at its function's entry with preemption off.
 * Those that report a start run in the submitting task; the others in any
 * context but NMI. None changes a register. Where a kprobe is a breakpoint, the
 * kernel counts its handler as an NMI, so it may take no lock that lockdep knows.
 */
#include "block/engine.h"
#include "block/hook_points.h"
#include "block/pairing.h"
#include "block/request.h"
#include "block/stacked.h"
#include "compat/block.h"

/* Far more than a hardware queue holds. The rest would be found as skipped. */
#define MAX_BATCH 65536

/* Nothing else ties a handler to the arguments of its function; compat/ checks the rest. */
static_assert(__same_type(&blk_mq_start_request, void (*)(struct request *)));
static_assert(__same_type(&blk_update_request,
			  bool (*)(struct request *, blk_status_t, unsigned int)));
static_assert(__same_type(&bio_endio, void (*)(struct bio *)));

/* Reports the request that is argument @n. With @once, another hook may have done so already. */
static __always_inline int kprobe_report(struct kprobe *kprobe, struct pt_regs *regs,
					 unsigned int n, bool once)
{
	struct iotrace_trace *trace = iotrace_kprobe_trace(kprobe);
	bool has_places = trace->config->flags & IOTRACE_F_PLACES;
	unsigned long flags = 0;

	if (unlikely(has_places)) {
		local_irq_save(flags);
		__this_cpu_write(iotrace_block(trace)->cpus->probed, regs);
	}
	if (once)
		iotrace_block_start_once(trace, iotrace_kprobe_pointer(regs, n));
	else
		iotrace_block_start(trace, iotrace_kprobe_pointer(regs, n));
	if (unlikely(has_places)) {
		__this_cpu_write(iotrace_block(trace)->cpus->probed, NULL);
		local_irq_restore(flags);
	}
	return 0;
}

/* f(rq, ...) */
static int kprobe_start(struct kprobe *kprobe, struct pt_regs *regs)
{
	return kprobe_report(kprobe, regs, 0, false);
}

/* f(plug, rq). Passthrough has been reported by blk_execute_rq_nowait(). */
static int kprobe_plug(struct kprobe *kprobe, struct pt_regs *regs)
{
	if (blk_rq_is_passthrough(iotrace_kprobe_pointer(regs, 1)))
		return 0;
	return kprobe_report(kprobe, regs, 1, false);
}

/* f(hctx, rq, ...). Older kernels also bring a request here from the plug. */
static int kprobe_issue_directly(struct kprobe *kprobe, struct pt_regs *regs)
{
	return kprobe_report(kprobe, regs, 1, true);
}

/* On older kernels one of the two functions calls the other, unless the compiler has inlined it. */
static int kprobe_execute(struct kprobe *kprobe, struct pt_regs *regs)
{
	return kprobe_report(kprobe, regs, IOTRACE_EXECUTE_RQ, true);
}

static int kprobe_insert_cloned(struct kprobe *kprobe, struct pt_regs *regs)
{
	return kprobe_report(kprobe, regs, IOTRACE_CLONE_RQ, false);
}

/* f(rq). Where only some clones come here, all have a hook of their own. */
static int kprobe_account(struct kprobe *kprobe, struct pt_regs *regs)
{
	if (IOTRACE_CLONES_SKIP_ACCOUNTING && iotrace_rq_is_clone(iotrace_kprobe_pointer(regs, 0)))
		return 0;
	return kprobe_start(kprobe, regs);
}

/* f(rq, at_head, run_queue, async). Only a new request is async; requeues come here too. */
static int kprobe_sched_insert(struct kprobe *kprobe, struct pt_regs *regs)
{
	return (u8)regs_get_kernel_argument(regs, 3) ? kprobe_start(kprobe, regs) : 0;
}

static int kprobe_issue(struct kprobe *kprobe, struct pt_regs *regs)
{
	iotrace_block_issue(iotrace_kprobe_trace(kprobe), iotrace_kprobe_pointer(regs, 0));
	return 0;
}

static void kprobe_complete(struct iotrace_trace *trace, struct request *rq, blk_status_t status,
			    unsigned int bytes)
{
	if (!iotrace_engine_leaves_end(trace, rq))
		iotrace_block_complete(trace, rq, status, bytes);
}

static int kprobe_update(struct kprobe *kprobe, struct pt_regs *regs)
{
	kprobe_complete(iotrace_kprobe_trace(kprobe), iotrace_kprobe_pointer(regs, 0),
			(__force blk_status_t)regs_get_kernel_argument(regs, 1),
			regs_get_kernel_argument(regs, 2));
	return 0;
}

/*
 * A batch bypasses blk_update_request(). Its requests are whole, and the block layer
 * takes them for successes: only the driver knows if a passthrough command has failed.
 */
static int kprobe_end_batch(struct kprobe *kprobe, struct pt_regs *regs)
{
	unsigned int left = MAX_BATCH;
	struct request *rq = iotrace_batch_first(iotrace_kprobe_pointer(regs, 0));

	for (; rq && left; rq = iotrace_batch_next(rq), left--)
		kprobe_complete(iotrace_kprobe_trace(kprobe), rq, BLK_STS_OK, blk_rq_bytes(rq));
	return 0;
}

static int kprobe_bio_endio(struct kprobe *kprobe, struct pt_regs *regs)
{
	iotrace_stacked_end_chained(iotrace_kprobe_trace(kprobe), iotrace_kprobe_pointer(regs, 0));
	return 0;
}

const struct iotrace_hook_point iotrace_kp_account_io_start = {
	.name = "blk_account_io_start",
	.kprobe = kprobe_account,
	.is_static = !IOTRACE_ACCOUNTING_IS_GLOBAL,
};

const struct iotrace_hook_point iotrace_kp_insert_cloned_unaccounted = {
	.name = "blk_insert_cloned_request",
	.kprobe = kprobe_insert_cloned,
	.absent = !IOTRACE_CLONES_SKIP_ACCOUNTING,
	.optional = true,
};

const struct iotrace_hook_point iotrace_kp_sched_insert_request = {
	.name = "blk_mq_sched_insert_request",
	.kprobe = kprobe_sched_insert,
};

const struct iotrace_hook_point iotrace_kp_add_rq_to_plug = {
	.name = "blk_add_rq_to_plug",
	.kprobe = kprobe_plug,
	.is_static = true,
};

const struct iotrace_hook_point iotrace_kp_try_issue_directly = {
	.name = "blk_mq_try_issue_directly",
	.kprobe = kprobe_issue_directly,
	.is_static = true,
};

const struct iotrace_hook_point iotrace_kp_insert_flush = {
	.name = "blk_insert_flush",
	.kprobe = kprobe_start,
};

/* Without one of the next three, the requests that it would see have no known start. */
const struct iotrace_hook_point iotrace_kp_execute_rq = {
	.name = "blk_execute_rq",
	.kprobe = kprobe_execute,
	.absent = IOTRACE_RQ_NAMES_DISK,
	.optional = true,
};

const struct iotrace_hook_point iotrace_kp_execute_rq_nowait = {
	.name = "blk_execute_rq_nowait",
	.kprobe = kprobe_execute,
	.absent = IOTRACE_RQ_NAMES_DISK,
	.optional = true,
};

const struct iotrace_hook_point iotrace_kp_insert_cloned_request = {
	.name = "blk_insert_cloned_request",
	.kprobe = kprobe_insert_cloned,
	.optional = true,
};

const struct iotrace_hook_point iotrace_kp_start_request = {
	.name = "blk_mq_start_request",
	.kprobe = kprobe_issue,
};

const struct iotrace_hook_point iotrace_kp_update_request = {
	.name = "blk_update_request",
	.kprobe = kprobe_update,
};

const struct iotrace_hook_point iotrace_kp_end_request_batch = {
	.name = "blk_mq_end_request_batch",
	.kprobe = kprobe_end_batch,
	.absent = !IOTRACE_ENDS_IN_BATCHES,
	.optional = !IOTRACE_ENDS_IN_BATCHES,
};

/* Where a bio that is chained to another ends without a tracepoint. */
const struct iotrace_hook_point iotrace_kp_bio_endio = {
	.name = "bio_endio",
	.kprobe = kprobe_bio_endio,
	.absent = !IOTRACE_CHAINS_END_UNTRACED,
	.optional = true,
};
