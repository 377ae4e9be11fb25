// SPDX-License-Identifier: GPL-2.0
/*
 * A request's ticket is kept under the address of its work item until a worker begins on that, and
 * then under the worker. Every handler runs in a task, and takes no lock but a cache's.
 */
#include "compat/uring.h"
#include "core/context.h"
#include "core/owners.h"
#include "stacks/uring.h"

struct uring_work {
	struct iotrace_slot slot;
	u64 ticket;
	u32 pid; /* an item that was cancelled leaves its entry to the next user of its memory */
};

static u32 works_count(const struct iotrace_config *config)
{
	return iotrace_config_scale(config, 1, SZ_1K, SZ_64K);
}

size_t iotrace_uring_memory(const struct iotrace_config *config)
{
	return iotrace_cache_memory(works_count(config), sizeof(struct uring_work));
}

/* Items have even keys, and workers odd ones. */
static u64 worker_key(void)
{
	return ((unsigned long)current ^ (u64)current->pid << 40) | 1;
}

static u64 work_ticket(struct iotrace_trace *trace, u64 key)
{
	struct uring_work work;

	if (iotrace_cache_read(&iotrace_stacks(trace)->works, key, &work, sizeof(work)) < 0)
		return 0;
	return work.pid == current->tgid ? work.ticket : 0;
}

static void work_set(struct iotrace_trace *trace, u64 key, u64 ticket)
{
	struct iotrace_cache *works = &iotrace_stacks(trace)->works;
	struct uring_work work = { .ticket = ticket, .pid = current->tgid };
	int at;

	if (ticket && iotrace_cache_write(works, key, &work, sizeof(work), true) >= 0)
		return;
	at = iotrace_cache_find(works, key);
	if (at >= 0)
		iotrace_cache_drop(works, at, key);
}

u64 iotrace_uring_ticket(struct iotrace_trace *trace)
{
	return current->flags & PF_IO_WORKER ? work_ticket(trace, worker_key()) : 0;
}

static u64 uring_take_stacks(struct iotrace_trace *trace)
{
	return iotrace_owner_may_be_kept(trace) ? iotrace_context_defer(trace) : 0;
}

#ifdef IOTRACE_HAS_URING

#define SEES_SUBMISSION true

static bool uring_may_use_disk(u8 opcode)
{
	switch (opcode) {
	case IORING_OP_NOP:
	case IORING_OP_POLL_ADD:
	case IORING_OP_TIMEOUT:
	case IORING_OP_LINK_TIMEOUT:
	case IORING_OP_ACCEPT:
	case IORING_OP_CONNECT:
	case IORING_OP_SEND:
	case IORING_OP_SENDMSG:
	case IORING_OP_RECV:
	case IORING_OP_RECVMSG:
		return false;
	default:
		return true;
	}
}

/*
 * Under the ring's lock. A request that waits for earlier ones goes to a worker when those end,
 * wherever its thread is by then. So its stacks are taken now.
 */
static void uring_submit(void *trace, IOTRACE_URING_SUBMIT)
{
	bool waits = req->ctx->submit_state.link.head || req->ctx->drain_active;
	unsigned long flags;

	if (!iotrace_trace_is_running(trace))
		return;
	local_irq_save(flags);
	work_set(trace, (unsigned long)&req->work,
		 waits && uring_may_use_disk(req->opcode) ? uring_take_stacks(trace) : 0);
	local_irq_restore(flags);
}

static const struct iotrace_hook_point submit_point = {
	.name = IOTRACE_URING_SUBMIT_NAME,
	.tracepoint = uring_submit,
};

#else

#define SEES_SUBMISSION false

static const struct iotrace_hook_point submit_point = { .absent = true, .optional = true };

#endif

/* As a rule in the call that submits the request. */
static int uring_enqueue(struct kprobe *kprobe, struct pt_regs *regs)
{
	struct iotrace_trace *trace = iotrace_kprobe_trace(kprobe);
	u64 key = (unsigned long)iotrace_kprobe_pointer(regs, 1);
	unsigned long flags;

	if (!iotrace_trace_is_running(trace) || !key || !iotrace_in_task())
		return 0;
	local_irq_save(flags);
	if (!SEES_SUBMISSION || !work_ticket(trace, key))
		work_set(trace, key, uring_take_stacks(trace));
	local_irq_restore(flags);
	return 0;
}

/* In the worker. */
static int uring_run(struct kprobe *kprobe, struct pt_regs *regs)
{
	struct iotrace_trace *trace = iotrace_kprobe_trace(kprobe);
	u64 key = (unsigned long)iotrace_kprobe_pointer(regs, 0);
	unsigned long flags;

	if (!iotrace_trace_is_running(trace) || !key)
		return 0;
	local_irq_save(flags);
	work_set(trace, worker_key(), work_ticket(trace, key));
	work_set(trace, key, 0);
	local_irq_restore(flags);
	return 0;
}

static const struct iotrace_hook_point enqueue_point = {
	.name = "io_wq_enqueue",
	.kprobe = uring_enqueue,
};

static const struct iotrace_hook_point run_point = {
	.name = "io_wq_submit_work",
	.kprobe = uring_run,
};

int iotrace_uring_init(struct iotrace_trace *trace)
{
	const struct iotrace_hook_point *const points[] = {
		&submit_point,
		&run_point,
		&enqueue_point,
		NULL,
	};
	int err = iotrace_cache_init(&iotrace_stacks(trace)->works, works_count(trace->config),
				     sizeof(struct uring_work));

	if (err || !IS_ENABLED(CONFIG_IO_URING))
		return err;
#ifdef IOTRACE_HAS_URING
	check_trace_callback_type_io_uring_submit_req(uring_submit);
#endif
	/* On a kernel that lacks one of them, the I/O of workers has no stack. */
	err = iotrace_hooks_attach(&trace->hooks, trace, points);
	return err == -ENOMEM ? err : 0;
}
