// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/task_stack.h>

#include "arch/arch.h"
#include "core/context.h"
#include "core/filter.h"
#include "core/names.h"
#include "core/owners.h"
#include "fs/call.h"
#include "fs/path.h"
#include "wait/place.h"
#include "wait/sleep.h"
#include "wait/waker.h"

static_assert(!(PID_MAX_LIMIT & (PID_MAX_LIMIT - 1)),
	      "an odd factor gives each thread its own bit");

static bool sleep_is_kernels(const struct task_struct *task)
{
	return task->flags & (PF_KTHREAD | PF_IO_WORKER);
}

static bool sleep_is_watched(struct iotrace_trace *trace, struct task_struct *task)
{
	return !sleep_is_kernels(task) &&
	       iotrace_filter_task(trace, task, iotrace_io_cgroup(NULL, task));
}

static int sleep_syscall(struct task_struct *task, struct pt_regs *regs)
{
	if (!regs || sleep_is_kernels(task) || !iotrace_arch_has_native_call(task, regs))
		return IOTRACE_SYSCALL_UNKNOWN;
	return max(iotrace_call_number(task, regs), IOTRACE_SYSCALL_FAULT);
}

void iotrace_sleep_describe(struct iotrace_trace *trace, struct iotrace_rec_sleep *sleep,
			    struct task_struct *task, struct pt_regs *regs)
{
	struct inode *inode;

	iotrace_actor_describe(trace, &sleep->sleeper, task);
	iotrace_names_task(sleep->comm, task);
	sleep->flags = sleep_is_watched(trace, task) ? IOTRACE_SLEEP_WATCHED :
		       sleep_is_kernels(task)	     ? IOTRACE_SLEEP_KERNEL :
						       0;
	sleep->syscall = sleep_syscall(task, regs);
	sleep->file = 0;
	sleep->dev = 0;
	sleep->fs_magic = 0;
	if (sleep->syscall < 0)
		return;
	rcu_read_lock();
	inode = iotrace_call_storage(task, regs);
	if (inode) {
		sleep->dev = S_ISBLK(inode->i_mode) ? inode->i_rdev : inode->i_sb->s_dev;
		sleep->fs_magic = inode->i_sb->s_magic;
		sleep->file = iotrace_path_name(trace, inode);
	}
	rcu_read_unlock();
}

/* Whether an interruptible sleep of the current task, in a call of @kind, can be for storage. */
static bool sleep_may_matter(struct iotrace_trace *trace, enum iotrace_call_kind kind)
{
	bool has_storage;

	if (kind == IOTRACE_CALL_IDLE || !sleep_is_watched(trace, current))
		return false;
	if (kind != IOTRACE_CALL_DESCRIPTOR)
		return true;
	rcu_read_lock();
	has_storage = iotrace_call_storage(current, task_pt_regs(current));
	rcu_read_unlock();
	return has_storage;
}

/*
 * No hook sees a call return, short of one that slows down every call on the machine. So a call is
 * known by its registers and by what the thread had done before it. A fault has no arguments.
 */
static u64 sleep_digest_call(struct pt_regs *regs, int number)
{
	u64 words[] = { instruction_pointer(regs), user_stack_pointer(regs), number,
			iotrace_task_transfers(current),
			number < 0 ? current->min_flt + current->maj_flt : 0 };
	unsigned int i;
	u64 mixed = 0;

	for (i = 0; i < ARRAY_SIZE(words); i++)
		mixed = (rol64(mixed, 29) ^ words[i]) * GOLDEN_RATIO_64;
	return mixed | 1;
}

/* On RT a thread also sleeps on spinlocks, and those sleeps are not followed. */
static bool sleep_continues(const struct iotrace_sleeper *sleeper, u64 call)
{
	if (sleeper->call != call)
		return false;
	return sleep_is_kernels(current) ||
	       (iotrace_arch_stayed_in_kernel() &&
		(IS_ENABLED(CONFIG_PREEMPT_RT) || current->nvcsw == sleeper->voluntary + 1));
}

static void sleep_write_asleep(struct iotrace_trace *trace, u64 call_ns, bool with_stacks)
{
	struct iotrace_ring *ring = iotrace_ring_begin(trace->buffers);
	u64 ticket = with_stacks ? iotrace_context_begin(trace, ring) : 0;
	struct iotrace_rec_asleep *rec;

	rec = iotrace_ring_reserve(ring, sizeof(*rec), IOTRACE_RANK_EVENT);
	if (rec) {
		rec->ticket = ticket;
		rec->call_ns = call_ns;
		rec->pid = current->tgid;
		rec->tid = current->pid;
		iotrace_ring_commit(ring, IOTRACE_REC_ASLEEP, sizeof(*rec));
		if (with_stacks)
			iotrace_context_end(trace, ring, ticket);
	} else {
		iotrace_count(trace, sleeps_lost);
	}
	iotrace_ring_end(ring);
}

static void sleep_open(struct iotrace_trace *trace, struct iotrace_sleeper *sleeper, int number,
		       u32 flags)
{
	const struct iotrace_config *config = trace->config;
	struct iotrace_rec_sleep *sleep = &sleeper->sleep;
	struct pt_regs *regs = task_pt_regs(current);
	u64 call = sleep_is_kernels(current) ? 1 : sleep_digest_call(regs, number);
	bool continues = !sleeper->follows_waker && sleep_continues(sleeper, call);

	sleep->start_ns = iotrace_now();
	if (!continues) {
		iotrace_sleep_describe(trace, sleep, current, regs);
		sleep->call_ns = sleep->start_ns;
		sleeper->call = call;
		sleeper->slept_ns = 0;
	}
	sleep->flags = (sleep->flags & (IOTRACE_SLEEP_WATCHED | IOTRACE_SLEEP_KERNEL)) | flags;
	iotrace_waker_clear(sleep);
	sleeper->voluntary = current->nvcsw;
	sleeper->involuntary = current->nivcsw;
	if (!(sleep->flags & IOTRACE_SLEEP_WATCHED))
		return;
	if (continues ? sleeper->recorded_ns > sleep->call_ns :
			config->stack_size || (config->flags & IOTRACE_F_LUA_STACKS))
		sleep_write_asleep(trace, sleep->call_ns, !continues);
}

void iotrace_sleep_begin(struct iotrace_trace *trace)
{
	struct iotrace_wait *wait = iotrace_wait(trace);
	int number = sleep_syscall(current, task_pt_regs(current)), at;
	u32 flags = current->in_iowait ? IOTRACE_SLEEP_IOWAIT : 0;
	enum iotrace_call_kind kind = IOTRACE_CALL_OTHER;
	struct iotrace_sleeper *sleeper;
	bool is_new;

	if (!READ_ONCE(trace->running))
		return;
	if (iotrace_task_state(current) & TASK_INTERRUPTIBLE) {
		flags |= IOTRACE_SLEEP_INTERRUPTIBLE;
		kind = iotrace_call_kind(number);
		if (!sleep_may_matter(trace, kind))
			return;
	}
	at = current->pid ? iotrace_cache_lock(&wait->sleepers, current->pid, &is_new) : -1;
	if (unlikely(at < 0)) {
		iotrace_count(trace, sleeps_lost);
		return;
	}
	sleeper = iotrace_cache_slot(&wait->sleepers, at);
	if (is_new) {
		sleeper->call = 0;
		sleeper->recorded_ns = 0;
	}
	sleep_open(trace, sleeper, number, flags);
	sleeper->follows_waker = kind == IOTRACE_CALL_LOCK;
	/* Most of those are idle threads, which can best be forgotten. */
	iotrace_cache_unlock(&wait->sleepers, at, !sleeper->follows_waker);
	set_bit(iotrace_asleep_bit(current->pid), wait->asleep);
}

/* Returns the entry of @tid, locked, and its place; or NULL. */
static struct iotrace_sleeper *sleep_lock(struct iotrace_cache *sleepers, pid_t tid, int *at)
{
	struct iotrace_sleeper *sleeper;
	bool is_new;

	if (!tid || iotrace_cache_find(sleepers, tid) < 0)
		return NULL;
	*at = iotrace_cache_lock(sleepers, tid, &is_new);
	if (*at < 0)
		return NULL;
	sleeper = iotrace_cache_slot(sleepers, *at);
	if (likely(!is_new))
		return sleeper;
	/* It was evicted just then. */
	iotrace_cache_drop(sleepers, *at, tid);
	iotrace_cache_unlock(sleepers, *at, false);
	return NULL;
}

/* Whether the current task has had a SLEEP record since @since_ns. */
static bool sleep_has_waited(struct iotrace_cache *sleepers, u64 since_ns)
{
	int at = iotrace_in_task() && current->pid ? iotrace_cache_find(sleepers, current->pid) :
						     -1;
	const struct iotrace_sleeper *own = at < 0 ? NULL : iotrace_cache_slot(sleepers, at);

	/* If it is being evicted, the worst that follows is a record that explains nothing. */
	return own && READ_ONCE(own->recorded_ns) > since_ns;
}

void iotrace_sleep_wake(struct iotrace_trace *trace, struct task_struct *task)
{
	struct iotrace_wait *wait = iotrace_wait(trace);
	struct iotrace_sleeper *sleeper;
	unsigned long flags;
	int at;

	local_irq_save(flags);
	sleeper = READ_ONCE(trace->running) ? sleep_lock(&wait->sleepers, task->pid, &at) : NULL;
	if (sleeper) {
		if (sleeper->follows_waker &&
		    !sleep_has_waited(&wait->sleepers, sleeper->sleep.start_ns))
			clear_bit(iotrace_asleep_bit(task->pid), wait->asleep);
		else if (!sleeper->sleep.woken.time_ns)
			iotrace_waker_describe(trace, &sleeper->sleep);
		iotrace_cache_unlock(&wait->sleepers, at, iotrace_is_asleep(trace, task));
	}
	local_irq_restore(flags);
}

static void sleep_write(struct iotrace_trace *trace, struct iotrace_sleeper *sleeper,
			struct task_struct *task)
{
	struct iotrace_rec_sleep *sleep = &sleeper->sleep, *rec;
	struct iotrace_ring *ring;

	sleep->place = iotrace_place_of(trace, task);
	if (current->pid) {
		iotrace_actor_describe(trace, &sleep->runner, current);
		sleep->runner_ns = iotrace_current_stint();
	}
	ring = iotrace_ring_begin(trace->buffers);
	rec = iotrace_ring_reserve(ring, sizeof(*rec), IOTRACE_RANK_EVENT);
	if (rec) {
		*rec = *sleep;
		iotrace_ring_commit(ring, IOTRACE_REC_SLEEP, sizeof(*rec));
	} else {
		iotrace_count(trace, sleeps_lost);
	}
	sleeper->recorded_ns = ring->now;
	iotrace_ring_end(ring);
}

void iotrace_sleep_end(struct iotrace_trace *trace, struct task_struct *task)
{
	struct iotrace_wait *wait = iotrace_wait(trace);
	struct iotrace_sleeper *sleeper;
	int at;

	clear_bit(iotrace_asleep_bit(task->pid), wait->asleep);
	if (!READ_ONCE(trace->running))
		return;
	sleeper = sleep_lock(&wait->sleepers, task->pid, &at);
	if (unlikely(!sleeper)) {
		iotrace_count(trace, sleeps_lost);
		return;
	}
	if (likely(iotrace_sleeper_is_current(sleeper, task))) {
		if (trace->config->min_sleep)
			sleeper->slept_ns += iotrace_now() - sleeper->sleep.start_ns;
		if (sleeper->slept_ns >= trace->config->min_sleep)
			sleep_write(trace, sleeper, task);
	}
	iotrace_cache_unlock(&wait->sleepers, at, false);
}

void iotrace_sleep_new_call(struct iotrace_trace *trace)
{
	struct iotrace_cache *sleepers = &iotrace_wait(trace)->sleepers;
	struct iotrace_sleeper *sleeper;
	unsigned long flags;
	int at;

	local_irq_save(flags);
	sleeper = sleep_lock(sleepers, current->pid, &at);
	if (sleeper) {
		sleeper->call = 0;
		iotrace_cache_unlock(sleepers, at, false);
	}
	local_irq_restore(flags);
}
