/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows a sleep through its three moments: the thread leaves the CPU, is woken, and gets a CPU.
 * The scheduler puts those in order, so only an eviction or a listing contends for its entry.
 */
#ifndef IOTRACE_WAIT_SLEEP_H
#define IOTRACE_WAIT_SLEEP_H

#include "compat/sched.h"
#include "compat/task.h"
#include "fs/call.h"
#include "wait/source.h"

/* What is kept of a thread, by its ID. It is needed only while the thread is asleep. */
struct iotrace_sleeper {
	struct iotrace_slot slot;
	struct iotrace_rec_sleep sleep;
	u64 voluntary,
		involuntary; /* its counts of switches, which tell this sleep from any other */
	u64 call;	     /* a digest of what stays the same throughout a call; or 0 */
	u64 slept_ns;	     /* in that call */
	u64 last_place;	     /* in that call, or 0 */
	u64 recorded_ns;     /* the end of its last sleep that has a record */
	bool follows_waker;  /* it matters only if its waker has had to sleep */
};

/* Every switch reads these, so threads that were made together are kept cache lines apart. */
static __always_inline u8 *iotrace_asleep(struct iotrace_trace *trace, struct task_struct *task)
{
	return &iotrace_wait(trace)->memos->asleep[(u32)task->pid * 40503 % PID_MAX_LIMIT];
}

static __always_inline bool iotrace_is_asleep(struct iotrace_trace *trace, struct task_struct *task)
{
	return READ_ONCE(*iotrace_asleep(trace, task));
}

/* With interrupts off. A digest of a thread's name and cgroup. */
static __always_inline u64 iotrace_task_digest(const char comm[TASK_COMM_LEN],
					       struct cgroup *cgroup)
{
	u64 head, tail;

	memcpy(&head, comm, sizeof(head));
	memcpy(&tail, comm + sizeof(head), sizeof(tail));
	return ((head ^ rol64(tail, 29)) + cgroup_id(cgroup) * GOLDEN_RATIO_32) * GOLDEN_RATIO_64;
}

/* Where it is noted if the filters drop threads with that @digest. */
static __always_inline u64 *iotrace_unwatched(struct iotrace_trace *trace, u64 digest)
{
	return &iotrace_wait(trace)->memos->unwatched[digest >> 56];
}

/* Whether @task has not left a CPU again since the sleep of @sleeper began. */
static inline bool iotrace_sleeper_is_current(const struct iotrace_sleeper *sleeper,
					      const struct task_struct *task)
{
	return sleeper->voluntary == READ_ONCE(task->nvcsw) &&
	       sleeper->involuntary == READ_ONCE(task->nivcsw);
}

/* The current task is about to leave the CPU, in @state. */
void iotrace_sleep_begin(struct iotrace_trace *trace, unsigned int state);
/* The current task or interrupt wakes @task. Interrupts may be on. */
void iotrace_sleep_wake(struct iotrace_trace *trace, struct task_struct *task);
/* The current task is about to give the CPU to @task. */
void iotrace_sleep_end(struct iotrace_trace *trace, struct task_struct *task);

/*
 * Fills in what a sleep of @task says of the call that it is in. @regs are those that the task
 * has saved, or NULL if they are not known. Its table of descriptors must be kept from going.
 */
void iotrace_sleep_describe(struct iotrace_trace *trace, struct iotrace_rec_sleep *sleep,
			    struct task_struct *task, struct pt_regs *regs);
/* Likewise. What an interruptible sleep of @task may be for; IOTRACE_CALL_IDLE if not storage. */
enum iotrace_call_kind iotrace_sleep_kind(struct iotrace_trace *trace, struct task_struct *task,
					  struct pt_regs *regs);

#endif
