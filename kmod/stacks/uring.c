// SPDX-License-Identifier: GPL-2.0
/*
 * A request's ticket is kept under the address of its work item until a thread begins on that, and
 * then under the thread. That is a worker, or the program's own thread in task work, which runs
 * wherever the program happens to be. Every handler runs in a task, and takes no lock but a cache's.
 */
#include <linux/sched/task_stack.h>

#include <asm/syscall.h>

#include "arch/arch.h"
#include "compat/uring.h"
#include "core/context.h"
#include "core/filter.h"
#include "core/irq.h"
#include "core/owners.h"
#include "stacks/uring.h"

struct uring_work {
	struct iotrace_slot slot;
	u64 ticket;
	u32 call; /* with no ticket yet: a digest of the call that has submitted it */
	u32 pid;  /* an item that was cancelled leaves its entry to the next user of its memory */
};

static u32 works_count(const struct iotrace_config *config)
{
	return iotrace_config_scale(config, 1, SZ_1K, SZ_64K);
}

size_t iotrace_uring_memory(const struct iotrace_config *config)
{
	return iotrace_cache_memory(works_count(config), sizeof(struct uring_work));
}

/* Items have even keys, and threads odd ones. */
static u64 thread_key(void)
{
	return ((unsigned long)current ^ (u64)current->pid << 40) | 1;
}

/* Zeroed if there is none. */
static struct uring_work work_get(struct iotrace_trace *trace, u64 key)
{
	struct uring_work work;

	if (iotrace_cache_read(&iotrace_stacks(trace)->works, key, &work, sizeof(work)) < 0 ||
	    work.pid != current->tgid)
		return (struct uring_work){};
	return work;
}

static void work_set(struct iotrace_trace *trace, u64 key, u64 ticket, u32 call)
{
	struct uring_work work = { .ticket = ticket, .call = call, .pid = current->tgid };
	struct iotrace_cache *works = &iotrace_stacks(trace)->works;
	int at;

	if ((ticket || call) && iotrace_cache_write(works, key, &work, sizeof(work), ticket) >= 0)
		return;
	at = iotrace_cache_find(works, key);
	if (at >= 0)
		iotrace_cache_drop(works, at, key);
}

u64 iotrace_uring_ticket(struct iotrace_trace *trace)
{
	return iotrace_current_has_uring() ? work_get(trace, thread_key()).ticket : 0;
}

/* A digest of where the program is, if that is a call which submits requests; else 0. */
static u32 uring_call(void)
{
	struct pt_regs *regs = task_pt_regs(current);
	unsigned long arguments[6];

	if (!iotrace_arch_has_user_stack(regs) || !iotrace_arch_has_native_call(current, regs) ||
	    syscall_get_nr(current, regs) != __NR_io_uring_enter)
		return 0;
	syscall_get_arguments(current, regs, arguments);
	if (!(u32)arguments[1])
		return 0;
	return hash_long(instruction_pointer(regs) ^ rol64(user_stack_pointer(regs), 32), 32) | 1;
}

/* The filters come first, so that the requests of other programs write nothing that CPUs share. */
static bool uring_is_wanted(struct iotrace_trace *trace)
{
	return iotrace_owner_may_be_kept(trace) && iotrace_filter_wants_context(trace);
}

#ifdef IOTRACE_HAS_URING

#define SEES_SUBMISSION true
#define WORK_KEY(req)	((unsigned long)&((struct io_kiocb *)(req))->work)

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
 * Under the ring's lock. A request that waits for earlier ones is begun when those end, wherever
 * its thread is by then. So its stacks are taken now.
 */
static void uring_submit(void *trace, IOTRACE_URING_SUBMIT)
{
	bool waits = req->ctx->submit_state.link.head || (req->flags & REQ_F_IO_DRAIN);
	unsigned long flags;

	if (!iotrace_trace_is_running(trace))
		return;
	flags = iotrace_irq_save(trace);
	if (!uring_may_use_disk(req->opcode) || !uring_is_wanted(trace))
		work_set(trace, WORK_KEY(req), 0, 0);
	else if (waits)
		work_set(trace, WORK_KEY(req), iotrace_context_defer(trace), 0);
	else
		work_set(trace, WORK_KEY(req), 0, uring_call());
	iotrace_irq_restore(trace, flags);
}

static const struct iotrace_hook_point submit_point = {
	.name = IOTRACE_URING_SUBMIT_NAME,
	.tracepoint = uring_submit,
};

#else

#define SEES_SUBMISSION false
#define WORK_KEY(...)	0

static const struct iotrace_hook_point submit_point = { .absent = true, .optional = true };

#endif

/* In the call that submits the request, or later if that has had to wait or to be tried again. */
static int uring_enqueue(struct kprobe *kprobe, struct pt_regs *regs)
{
	struct iotrace_trace *trace = iotrace_kprobe_trace(kprobe);
	u64 key = (unsigned long)iotrace_kprobe_pointer(regs, 1);
	struct uring_work work;
	unsigned long flags;
	u32 call;

	if (!iotrace_trace_is_running(trace) || !key || !iotrace_in_task())
		return 0;
	flags = iotrace_irq_save(trace);
	call = !uring_is_wanted(trace) || iotrace_uring_ticket(trace) ? 0 : uring_call();
	work = SEES_SUBMISSION ? work_get(trace, key) : (struct uring_work){ .call = call };
	if (!work.ticket)
		work_set(trace, key, call && call == work.call ? iotrace_context_defer(trace) : 0,
			 0);
	iotrace_irq_restore(trace, flags);
	return 0;
}

/* In the worker, or in a thread that cancels the request before any has begun on it. */
static int uring_run(struct kprobe *kprobe, struct pt_regs *regs)
{
	struct iotrace_trace *trace = iotrace_kprobe_trace(kprobe);
	u64 key = (unsigned long)iotrace_kprobe_pointer(regs, 0);
	unsigned long flags;

	if (!iotrace_trace_is_running(trace) || !key)
		return 0;
	local_irq_save(flags);
	if (current->flags & PF_IO_WORKER)
		work_set(trace, thread_key(), work_get(trace, key).ticket, 0);
	work_set(trace, key, 0, 0);
	local_irq_restore(flags);
	return 0;
}

/* These two are around the task work that begins a request which has had to wait. */
static int uring_resume(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct iotrace_trace *trace = iotrace_kretprobe_trace(instance);
	u64 key = WORK_KEY(iotrace_kprobe_pointer(regs, 0));
	unsigned long flags;
	bool is_wanted;

	if (!trace || !iotrace_trace_is_running(trace))
		return 1;
	local_irq_save(flags);
	is_wanted = uring_is_wanted(trace);
	if (is_wanted)
		work_set(trace, thread_key(),
			 (key ? work_get(trace, key).ticket : 0) ?: IOTRACE_DEFERRED_UNKNOWN, 0);
	local_irq_restore(flags);
	return !is_wanted;
}

static int uring_resumed(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct iotrace_trace *trace = iotrace_kretprobe_trace(instance);
	unsigned long flags;

	if (!trace)
		return 0;
	local_irq_save(flags);
	work_set(trace, thread_key(), 0, 0);
	local_irq_restore(flags);
	return 0;
}

static const struct iotrace_hook_point resume_point = {
	.name = "io_req_task_submit",
	.enter = uring_resume,
	.leave = uring_resumed,
	.optional = true,
};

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
		&submit_point, &run_point, &enqueue_point, &resume_point, NULL,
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
