/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The owners of I/O. Each is a thread as it was at one moment, or an unknown owner in some
 * cgroup, and is known by a number, so that other tables can hold many, also after it has exited.
 * Any context but NMI, with interrupts off, outside a write to the ring.
 */
#ifndef IOTRACE_CORE_OWNERS_H
#define IOTRACE_CORE_OWNERS_H

#include <linux/iotrace_record.h>
#include <linux/sched.h>

#include "compat/task.h"
#include "core/trace.h"

struct bio;

/* What an owner's number says by itself. */
#define IOTRACE_OWNER_KEPT    BIT(0)  /* the filters keep its I/O */
#define IOTRACE_OWNER_BENEATH BIT(1)  /* it has above_devs */
#define IOTRACE_OWNER_CHOSEN  BIT(2)  /* it is kept, and not just for IOTRACE_F_ALL_OWNERS */
#define IOTRACE_OWNER_LISTED  BIT(31) /* else the number is only an enum iotrace_unknown */

/* Those of an I/O's flags that are its owner's. */
#define IOTRACE_OWNER_FLAGS (IOTRACE_IO_KERNEL | IOTRACE_IO_NO_OWNER)

#define IOTRACE_OWNER_UNKNOWN(why) ((why) << 3)
#define IOTRACE_OWNER_WHY(number)  ((number) >> 3)

struct iotrace_owner {
	struct iotrace_slot slot;
	u64 cgroup;
	u32 pid;
	u32 tid;
	u32 ns_pid;
	u16 flags; /* IOTRACE_OWNER_FLAGS */
	u8 unknown : 7;
	u8 is_chosen : 1;
	u8 filter_result;
	char comm[IOTRACE_COMM_SIZE];
	char process[IOTRACE_COMM_SIZE];
	u32 above_devs[IOTRACE_MAX_ABOVE]; /* if its I/O has come through a loop device */
};

/* A thread's own entry in the table, and all that went into it. */
struct iotrace_self {
	struct iotrace_owner listed;
	u64 names[4]; /* its own, and then that of its main thread */
	u64 start_time;
	u64 cgroup;
	u64 serial;		/* new each time that all this is filled in */
	unsigned long fresh_in; /* the jiffy in which its entry was last seen, and its cgroup named */
	u32 traits;
	u32 number; /* or 0 */
};

/* The threads that have last done I/O on a CPU, by their IDs. Only that CPU's tasks use them. */
struct iotrace_selves {
	struct iotrace_self threads[16];
};

/* A request of a loop device, for which a worker reads or writes the backing file. */
struct iotrace_errand {
	struct iotrace_slot slot;
	u64 above; /* the ID of the nearest traced I/O, or 0 */
	u32 owner;
	u32 bytes; /* that the worker has yet to begin on */
};

/* Process context. */
size_t iotrace_owners_memory(const struct iotrace_config *config);
int iotrace_owners_init(struct iotrace_trace *trace);
void iotrace_owners_deinit(struct iotrace_trace *trace);

/* A breakpoint's handler counts as an NMI, and so as one hard interrupt more. */
static __always_inline bool iotrace_in_hardirq(void)
{
	return hardirq_count() > (in_nmi() ? HARDIRQ_OFFSET : 0);
}

static __always_inline bool iotrace_in_task(void)
{
	return likely(in_task()) || !(in_serving_softirq() || iotrace_in_hardirq());
}

static inline bool iotrace_is_loop_worker(void)
{
	const unsigned int flags = PF_KTHREAD | PF_LOCAL_THROTTLE | PF_MEMALLOC_NOIO;

	return (current->flags & flags) == flags;
}

static inline bool iotrace_is_crypt_thread(void)
{
	return (current->flags & PF_KTHREAD) && str_has_prefix(current->comm, "dmcrypt_write");
}

/*
 * The owner of what the current task is doing: that task, unless it is a worker. @bio, which may
 * be NULL, gives a cgroup where the task cannot. If the work is on a file's or a disk's data, pass
 * @above, which is set to that of an errand.
 */
u32 iotrace_owner_current(struct iotrace_trace *trace, struct bio *bio, u64 *above);
/* The current task itself, in its own context. */
u32 iotrace_owner_self(struct iotrace_trace *trace, struct bio *bio);
u32 iotrace_owner_unknown(struct iotrace_trace *trace, enum iotrace_unknown why, struct bio *bio);
/* @owner, as seen from beneath @devs. */
u32 iotrace_owner_beneath(struct iotrace_trace *trace, u32 owner, const u32 *devs);

static __always_inline struct iotrace_self *iotrace_self(struct iotrace_trace *trace)
{
	struct iotrace_selves *selves = this_cpu_ptr(trace->selves);

	return &selves->threads[(u32)current->pid % ARRAY_SIZE(selves->threads)];
}

/* Half of @task's name, with whatever follows its NUL. A torn name is only another name. */
static __always_inline u64 iotrace_raw_name(const struct task_struct *task, unsigned int half)
{
	u64 word;

	data_race(memcpy(&word, task->comm + half * sizeof(word), sizeof(word))); /* see above */
	return word;
}

/* These two need only preemption off. Whether @self is the current thread, as that is now. */
static __always_inline bool iotrace_self_is_current(const struct iotrace_self *self,
						    struct cgroup *cgroup)
{
	const struct task_struct *leader = READ_ONCE(current->group_leader);

	return self->listed.tid == current->pid && self->start_time == current->start_time &&
	       self->cgroup == cgroup_id(cgroup) &&
	       self->names[0] == iotrace_raw_name(current, 0) &&
	       self->names[1] == iotrace_raw_name(current, 1) &&
	       self->names[2] == iotrace_raw_name(leader, 0) &&
	       self->names[3] == iotrace_raw_name(leader, 1);
}

/* Whether it is also what iotrace_owner_self() would give. */
static __always_inline bool iotrace_self_is_fresh(const struct iotrace_self *self,
						  struct cgroup *cgroup)
{
	return !time_after(jiffies, self->fresh_in) && iotrace_self_is_current(self, cgroup);
}

/* The owner @number if that is the current thread, as this CPU has last listed it; else NULL. */
static __always_inline const struct iotrace_owner *iotrace_owner_here(struct iotrace_trace *trace,
								      u32 number)
{
	const struct iotrace_self *self = iotrace_self(trace);

	return self->number == number && number && self->listed.tid == current->pid ?
		       &self->listed :
		       NULL;
}

/* Whether the filters may keep what the current task is doing. */
bool iotrace_owner_may_be_kept(struct iotrace_trace *trace);

/* Also within a write. An owner that has been forgotten is counted, and comes back as unknown. */
void iotrace_owner_get(struct iotrace_trace *trace, u32 number, struct iotrace_owner *owner);

/* Leaves @errand for the worker that will begin on the data at the physical @address. */
void iotrace_errand_leave(struct iotrace_trace *trace, u64 address,
			  const struct iotrace_errand *errand);
/* The current task, a loop device's worker, begins on @bytes at @address. */
void iotrace_errand_take(struct iotrace_trace *trace, u64 address, size_t bytes);

#endif
