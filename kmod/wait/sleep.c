// SPDX-License-Identifier: GPL-2.0
#include <linux/blkdev.h>
#include <linux/sched/task_stack.h>

#include <asm/syscall.h>

#include "arch/arch.h"
#include "core/context.h"
#include "core/filter.h"
#include "core/names.h"
#include "core/owners.h"
#include "fs/path.h"
#include "stacks/place.h"
#include "wait/sleep.h"
#include "wait/waker.h"

static_assert(!(PID_MAX_LIMIT & (PID_MAX_LIMIT - 1)),
	      "an odd factor gives each thread its own byte");

#define LATELY_NS (5 * NSEC_PER_SEC)
/* The kernel itself says so with -1 or NR_CPUS. */
#define NO_CPU INT_MAX

static bool sleep_is_kernels(const struct task_struct *task)
{
	return task->flags & (PF_KTHREAD | PF_IO_WORKER);
}

static bool sleep_is_watched(struct iotrace_trace *trace, struct task_struct *task)
{
	return !sleep_is_kernels(task) &&
	       iotrace_filter_task(trace, task, iotrace_task_cgroup(task));
}

static __always_inline int sleep_syscall(struct task_struct *task, struct pt_regs *regs)
{
	if (!regs || sleep_is_kernels(task) || !iotrace_arch_has_native_call(task, regs))
		return IOTRACE_SYSCALL_UNKNOWN;
	return max(syscall_get_nr(task, regs), IOTRACE_SYSCALL_FAULT);
}

/* With RCU held. */
static dev_t sleep_disk(struct inode *inode)
{
	struct block_device *bdev = S_ISBLK(inode->i_mode) ? NULL : READ_ONCE(inode->i_sb->s_bdev);
	struct gendisk *disk = bdev ? READ_ONCE(bdev->bd_disk) : NULL;

	return disk ? disk_devt(disk) : 0;
}

/* A condition variable uses two futexes in turn, which lie side by side. */
static u32 sleep_digest_lock(struct task_struct *task, struct pt_regs *regs, int number)
{
	unsigned long arguments[6];

	syscall_get_arguments(task, regs, arguments);
	return hash_long(number == __NR_futex ? arguments[0] / 8 : ~arguments[0], 32) ?: 1;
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
	sleep->disk = 0;
	sleep->fs_magic = 0;
	sleep->lock = 0;
	if (sleep->syscall < 0)
		return;
	rcu_read_lock();
	inode = iotrace_call_storage(task, regs);
	if (!inode && iotrace_call_kind(sleep->syscall) == IOTRACE_CALL_LOCK)
		sleep->lock = sleep_digest_lock(task, regs, sleep->syscall);
	if (inode) {
		sleep->dev = S_ISBLK(inode->i_mode) ? inode->i_rdev : inode->i_sb->s_dev;
		sleep->disk = sleep_disk(inode);
		sleep->fs_magic = inode->i_sb->s_magic;
		sleep->file = iotrace_path_name(trace, inode);
	}
	rcu_read_unlock();
}

enum iotrace_call_kind iotrace_sleep_kind(struct iotrace_trace *trace, struct task_struct *task,
					  struct pt_regs *regs)
{
	enum iotrace_call_kind kind = iotrace_call_kind(sleep_syscall(task, regs));

	if (kind == IOTRACE_CALL_IDLE || !sleep_is_watched(trace, task))
		return IOTRACE_CALL_IDLE;
	if (kind != IOTRACE_CALL_DESCRIPTOR)
		return kind;
	rcu_read_lock();
	kind = iotrace_call_storage(task, regs) ? kind : IOTRACE_CALL_IDLE;
	rcu_read_unlock();
	return kind;
}

/*
 * No hook sees a call return, short of one that slows down every call on the machine. So a call is
 * known by its registers and by what the thread had done before it.
 */
static u64 sleep_digest_call(struct pt_regs *regs)
{
	int number = sleep_syscall(current, regs);
	unsigned long words[10] = { instruction_pointer(regs), user_stack_pointer(regs), number,
				    iotrace_task_transfers(current) };
	unsigned int i;
	u64 mixed = 0;

	if (number >= 0)
		syscall_get_arguments(current, regs, words + 4);
	else
		words[4] = current->min_flt + current->maj_flt;
	for (i = 0; i < ARRAY_SIZE(words); i++)
		mixed = (rol64(mixed, 29) ^ words[i]) * GOLDEN_RATIO_64;
	return mixed | 1;
}

/*
 * Like calls can follow each other, but not without a return to user space. Before that return the
 * kernel loads the thread's floating-point registers, unless they are noted as being in this CPU,
 * and then notes the CPU. So it erases a number that is no CPU's just then, and at no preemption.
 * It takes such a number to mean that the registers are in memory, as they are for @task, which
 * is on no CPU. All traces use the one number, or each would erase the others'.
 */
static void sleep_watch_return(struct task_struct *task)
{
	if (!sleep_is_kernels(task))
		WRITE_ONCE(*iotrace_arch_fp_cpu(task), NO_CPU);
}

static bool sleep_continues(const struct iotrace_sleeper *sleeper, u64 call)
{
	return sleeper->call == call && !sleeper->follows_waker &&
	       (sleep_is_kernels(current) || READ_ONCE(*iotrace_arch_fp_cpu(current)) == NO_CPU);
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

/* Most sleeps on a futex are idle. One counts for more only if its thread has waited of late. */
static bool sleep_may_be_wait(const struct iotrace_sleeper *sleeper)
{
	return !sleeper->follows_waker ||
	       (sleeper->recorded_ns && sleeper->recorded_ns + LATELY_NS > sleeper->sleep.start_ns);
}

static bool sleep_wants_stacks(const struct iotrace_config *config,
			       const struct iotrace_sleeper *sleeper)
{
	return iotrace_config_has_stacks(config) && sleep_may_be_wait(sleeper);
}

static void sleep_open(struct iotrace_trace *trace, struct iotrace_sleeper *sleeper, u32 flags,
		       bool follows_waker)
{
	struct iotrace_rec_sleep *sleep = &sleeper->sleep;
	struct pt_regs *regs = task_pt_regs(current);
	/* A kernel thread's whole life is one call. */
	u64 call = sleep_is_kernels(current) ? current->start_time | 1 : sleep_digest_call(regs);
	bool continues = sleep_continues(sleeper, call);

	sleep->start_ns = iotrace_now();
	if (!continues) {
		iotrace_sleep_describe(trace, sleep, current, regs);
		sleep->call_ns = sleep->start_ns;
		sleeper->call = call;
		sleeper->slept_ns = 0;
		sleeper->last_place = 0;
	}
	sleep->flags = (sleep->flags & (IOTRACE_SLEEP_WATCHED | IOTRACE_SLEEP_KERNEL)) | flags;
	sleep->place =
		iotrace_arch_hides_returns(current) ? iotrace_place_of(trace, current, NULL) : 0;
	iotrace_waker_clear(sleep);
	sleeper->voluntary = current->nvcsw;
	sleeper->involuntary = current->nivcsw;
	sleeper->follows_waker = follows_waker;
	if ((sleep->flags & IOTRACE_SLEEP_WATCHED) &&
	    (continues ? sleeper->recorded_ns > sleep->call_ns :
			 sleep_wants_stacks(trace->config, sleeper)))
		sleep_write_asleep(trace, sleep->call_ns, !continues);
}

static noinline void sleep_follow(struct iotrace_trace *trace, u32 flags, bool follows_waker)
{
	struct iotrace_wait *wait = iotrace_wait(trace);
	struct iotrace_sleeper *sleeper;
	bool is_new;
	int at;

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
	/*
	 * Before the slow part, so that a waker on another CPU waits for the entry. If that gives up,
	 * the record says what is so: the thread was woken before it had left the CPU.
	 */
	WRITE_ONCE(*iotrace_asleep(trace, current), true);
	sleep_open(trace, sleeper, flags | (current->in_iowait ? IOTRACE_SLEEP_IOWAIT : 0),
		   follows_waker);
	/* Idle threads can best be forgotten, and are not listed. */
	iotrace_cache_unlock(&wait->sleepers, at, sleep_may_be_wait(sleeper));
}

/*
 * Another thread can rename this one or move it at any time. So what is noted is the very copy that
 * was tested, or a name that the filters keep could be noted as one that they drop.
 */
static bool sleep_note_unwatched(struct iotrace_trace *trace)
{
	struct cgroup *cgroup = iotrace_task_cgroup(current);
	char comm[TASK_COMM_LEN];
	u64 digest;

	data_race(memcpy(comm, current->comm, sizeof(comm))); /* a torn name is only another name */
	comm[sizeof(comm) - 1] = '\0';
	if (iotrace_filter_name_and_cgroup(trace, comm, cgroup))
		return false;
	digest = iotrace_task_digest(comm, cgroup);
	WRITE_ONCE(*iotrace_unwatched(trace, digest), digest);
	return true;
}

void iotrace_sleep_begin(struct iotrace_trace *trace, unsigned int state)
{
	enum iotrace_call_kind kind;

	/* A signal has kept it from sleeping. */
	if (!iotrace_trace_is_running(trace) || iotrace_task_state(current) == TASK_RUNNING)
		return;
	if (!(state & TASK_INTERRUPTIBLE)) {
		sleep_follow(trace, 0, false);
		return;
	}
	if ((trace->config->nr_comms | trace->config->nr_cgroups) && sleep_note_unwatched(trace))
		return;
	kind = iotrace_sleep_kind(trace, current, task_pt_regs(current));
	if (kind != IOTRACE_CALL_IDLE)
		sleep_follow(trace, IOTRACE_SLEEP_INTERRUPTIBLE, kind == IOTRACE_CALL_LOCK);
}

/* Returns the entry of @tid, locked, and its place; or NULL. */
static __always_inline struct iotrace_sleeper *sleep_lock(struct iotrace_cache *sleepers, pid_t tid,
							  int *at)
{
	*at = tid ? iotrace_cache_lock_known(sleepers, tid) : -1;
	return *at < 0 ? NULL : iotrace_cache_slot(sleepers, *at);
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

/* Whether a sleep that has been forgotten would have had no record anyway. */
static bool sleep_was_idle(struct iotrace_cache *sleepers, struct task_struct *task)
{
	return iotrace_call_kind(sleep_syscall(task, task_pt_regs(task))) == IOTRACE_CALL_LOCK &&
	       !sleep_has_waited(sleepers, max_t(s64, ktime_get_mono_fast_ns() - LATELY_NS, 0));
}

void iotrace_sleep_wake(struct iotrace_trace *trace, struct task_struct *task)
{
	struct iotrace_wait *wait = iotrace_wait(trace);
	struct iotrace_sleeper *sleeper;
	unsigned long flags;
	bool is_idle;
	int at;

	if (!iotrace_trace_is_running(trace))
		return;
	local_irq_save(flags);
	sleeper = sleep_lock(&wait->sleepers, task->pid, &at);
	if (sleeper) {
		is_idle = sleeper->follows_waker &&
			  !sleep_has_waited(&wait->sleepers, sleeper->sleep.start_ns);
		if (!is_idle && !sleeper->sleep.woken.time_ns)
			iotrace_waker_describe(trace, &sleeper->sleep);
		iotrace_cache_unlock(&wait->sleepers, at, !is_idle);
	} else {
		is_idle = sleep_was_idle(&wait->sleepers, task);
	}
	if (is_idle)
		WRITE_ONCE(*iotrace_asleep(trace, task), false);
	local_irq_restore(flags);
}

static void sleep_write(struct iotrace_trace *trace, struct iotrace_sleeper *sleeper,
			struct task_struct *task)
{
	struct iotrace_rec_sleep *sleep = &sleeper->sleep, *rec;
	u64 clue = sleeper->last_place ^ (u64)sleep->dev << 32 ^ (u32)sleep->syscall;
	struct iotrace_wait_memos *memos = iotrace_wait(trace)->memos;
	u64 *guess = &memos->places[hash_64(clue, ilog2(ARRAY_SIZE(memos->places)))];
	struct iotrace_ring *ring;

	if (!iotrace_arch_hides_returns(task))
		sleep->place = iotrace_place_guess(trace, task, guess);
	sleeper->last_place = sleep->place;
	if (current->pid && iotrace_current_is_busy()) {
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

	WRITE_ONCE(*iotrace_asleep(trace, task), false);
	if (!iotrace_trace_is_running(trace))
		return;
	sleep_watch_return(task);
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
