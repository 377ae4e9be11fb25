/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows a file operation from its beginning to its end, and writes the records of both.
 * Any context but NMI. Nothing here sleeps or takes a lock, and each turns interrupts off itself.
 *
 * An operation is kept under a key. Its way sees to it that only one at a time has that key, so
 * one that is still there when another begins has ended unseen, and is counted as lost.
 */
#ifndef IOTRACE_FILEOP_OP_H
#define IOTRACE_FILEOP_OP_H

#include "core/tasks.h"
#include "fileop/ask.h"
#include "fileop/source.h"

/* A thread can be in a call on two files, and in a page fault inside that. */
enum iotrace_op_level {
	IOTRACE_OP_CALL,
	IOTRACE_OP_SECOND,
	IOTRACE_OP_FAULT
};

/* Kernel addresses, and so the keys that io_uring uses, have the top bit. AIO's have the next. */
static inline u64 iotrace_op_key(enum iotrace_op_level level)
{
	return (u64)level << 32 | current->pid;
}

struct iotrace_pending {
	struct iotrace_slot slot;
	struct iotrace_rec_file_op rec; /* its ticket is 0 once it has ended */
	u64 proof;			/* its way's own, which tells it from a later one */
	bool is_fixed;
};

/* Process context. */
size_t iotrace_op_memory(const struct iotrace_config *config);
int iotrace_op_init(struct iotrace_trace *trace);

/* All that most programs pay. */
static __always_inline bool iotrace_op_may_be_wanted(struct iotrace_trace *trace)
{
	return iotrace_pid_set_has(trace, current->tgid);
}

/* Whether there may be an operation under @key. */
static __always_inline bool iotrace_op_is_pending(struct iotrace_trace *trace, u64 key)
{
	return iotrace_cache_find(&iotrace_fileop(trace)->pending, key) >= 0;
}

/* Whether the trace runs and keeps the current task's operations. Never those of its reader. */
bool iotrace_op_is_wanted(struct iotrace_trace *trace);

/* In the task that asks. @file is that of @ask, if the caller holds it; else NULL. */
void iotrace_op_begin(struct iotrace_trace *trace, u64 key, u64 proof,
		      const struct iotrace_ask *ask, struct file *file);

/* Leaves @proof under @key, with no operation, for as long as there is room; and asks for it. */
void iotrace_op_leave_proof(struct iotrace_trace *trace, u64 key, u64 proof);
bool iotrace_op_has_proof(struct iotrace_trace *trace, u64 key, u64 proof);

/* Moves @key's operation to @op, if there is one. One of the three below must follow. */
bool iotrace_op_take(struct iotrace_trace *trace, u64 key, struct iotrace_pending *op);
/* @result is a count of bytes or the like, or a negative errno. */
void iotrace_op_end(struct iotrace_trace *trace, struct iotrace_pending *op, long result);
/* It has turned out to be no operation on a file. */
void iotrace_op_drop(struct iotrace_trace *trace, const struct iotrace_pending *op);
void iotrace_op_lose(struct iotrace_trace *trace, const struct iotrace_pending *op,
		     enum iotrace_loss cause);

#endif
