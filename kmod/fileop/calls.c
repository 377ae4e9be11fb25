// SPDX-License-Identifier: GPL-2.0
/*
 * Operations by system call. The tracepoints of system calls serve every file system, see a lookup
 * that fails, and cost an untraced program less than a kprobe would. Their handlers run in the task
 * that makes the call, and on most kernels with preemption off.
 */
#include <linux/fs.h>
#include <linux/nospec.h>
#include <linux/unistd.h>
#include <trace/events/syscalls.h>

#include <asm/syscall.h>

#include "arch/arch.h"
#include "core/peek.h"
#include "fileop/aio.h"
#include "fileop/op.h"

/* Each of these is which argument has that, from 1 up; or 0 if none has. */
struct call_shape {
	u8 kind;
	u8 op;
	u8 fd, path;
	u8 offset, count, flags;
	u8 fd2, path2, offset2; /* of a rename's target, or of what a splice writes */
};

enum call_kind {
	CALL_NONE,
	CALL_PLAIN,
	CALL_VECTOR,
	CALL_SPLICE, /* its offsets are pointers */
	CALL_AIO_SUBMIT,
	CALL_AIO_COLLECT,
	CALL_URING,
};

#define SHAPE(name, kind_, op_, ...) \
	[__NR_##name] = { .kind = CALL_##kind_, .op = IOTRACE_FILE_##op_, __VA_ARGS__ }

static const struct call_shape call_shapes[] = {
#ifdef __NR_open
	SHAPE(open, PLAIN, OPEN, .path = 1),
	SHAPE(creat, PLAIN, OPEN, .path = 1),
	SHAPE(stat, PLAIN, STAT, .path = 1),
	SHAPE(lstat, PLAIN, STAT, .path = 1),
	SHAPE(access, PLAIN, STAT, .path = 1),
	SHAPE(rename, PLAIN, RENAME, .path = 1, .path2 = 2),
	SHAPE(unlink, PLAIN, UNLINK, .path = 1),
	SHAPE(rmdir, PLAIN, UNLINK, .path = 1),
#endif
	SHAPE(openat, PLAIN, OPEN, .fd = 1, .path = 2),
	SHAPE(openat2, PLAIN, OPEN, .fd = 1, .path = 2),
	SHAPE(fstat, PLAIN, STAT, .fd = 1),
	SHAPE(newfstatat, PLAIN, STAT, .fd = 1, .path = 2),
	SHAPE(statx, PLAIN, STAT, .fd = 1, .path = 2),
	SHAPE(faccessat, PLAIN, STAT, .fd = 1, .path = 2),
	SHAPE(faccessat2, PLAIN, STAT, .fd = 1, .path = 2),
	SHAPE(read, PLAIN, READ, .fd = 1, .count = 3),
	SHAPE(pread64, PLAIN, READ, .fd = 1, .count = 3, .offset = 4),
	SHAPE(readv, VECTOR, READ, .fd = 1, .count = 3),
	SHAPE(preadv, VECTOR, READ, .fd = 1, .count = 3, .offset = 4),
	SHAPE(preadv2, VECTOR, READ, .fd = 1, .count = 3, .offset = 4),
	SHAPE(write, PLAIN, WRITE, .fd = 1),
	SHAPE(pwrite64, PLAIN, WRITE, .fd = 1, .offset = 4),
	SHAPE(writev, PLAIN, WRITE, .fd = 1),
	SHAPE(pwritev, PLAIN, WRITE, .fd = 1, .offset = 4),
	SHAPE(pwritev2, PLAIN, WRITE, .fd = 1, .offset = 4, .flags = 6),
	SHAPE(sendfile, SPLICE, READ, .fd = 2, .offset = 3, .count = 4, .fd2 = 1),
	SHAPE(splice, SPLICE, READ, .fd = 1, .offset = 2, .count = 5, .fd2 = 3, .offset2 = 4),
	SHAPE(copy_file_range, SPLICE, READ, .fd = 1, .offset = 2, .count = 5, .fd2 = 3,
	      .offset2 = 4),
	SHAPE(fsync, PLAIN, SYNC, .fd = 1),
	SHAPE(fdatasync, PLAIN, SYNC, .fd = 1),
	SHAPE(sync_file_range, PLAIN, SYNC, .fd = 1),
	SHAPE(syncfs, PLAIN, SYNC, .fd = 1),
	SHAPE(sync, PLAIN, SYNC),
	SHAPE(msync, PLAIN, SYNC),
	SHAPE(truncate, PLAIN, TRUNCATE, .path = 1, .offset = 2),
	SHAPE(ftruncate, PLAIN, TRUNCATE, .fd = 1, .offset = 2),
	SHAPE(renameat, PLAIN, RENAME, .fd = 1, .path = 2, .fd2 = 3, .path2 = 4),
	SHAPE(renameat2, PLAIN, RENAME, .fd = 1, .path = 2, .fd2 = 3, .path2 = 4),
	SHAPE(unlinkat, PLAIN, UNLINK, .fd = 1, .path = 2),
	[__NR_io_submit] = { CALL_AIO_SUBMIT },
	[__NR_io_getevents] = { CALL_AIO_COLLECT },
	[__NR_io_pgetevents] = { CALL_AIO_COLLECT },
	[__NR_io_uring_enter] = { CALL_URING },
};

/* Returns NULL unless the call @number has to do with files. */
static __always_inline const struct call_shape *call_shape(unsigned long number)
{
	const struct call_shape *shape;

	if (number >= ARRAY_SIZE(call_shapes))
		return NULL;
	shape = &call_shapes[array_index_nospec(number, ARRAY_SIZE(call_shapes))];
	return shape->kind ? shape : NULL;
}

/* @arguments begins with a 0, which stands for those that the call lacks. */
static void call_read_ask(const struct call_shape *shape, const unsigned long *arguments,
			  struct iotrace_ask *ask)
{
	*ask = (struct iotrace_ask){
		.op = shape->op,
		.way = shape->kind == CALL_SPLICE ? IOTRACE_WAY_SPLICE : IOTRACE_WAY_CALL,
		.syscall = shape - call_shapes,
		.file = { shape->fd ? arguments[shape->fd] : AT_FDCWD, arguments[shape->path] },
		.target = { shape->fd2 ? arguments[shape->fd2] : AT_FDCWD,
			    arguments[shape->path2] },
		.offset = shape->offset ? arguments[shape->offset] : IOTRACE_AT_POSITION,
		.count = arguments[shape->count],
		.vector = shape->kind == CALL_VECTOR ? arguments[2] : 0,
		.pages = IOTRACE_ASK_PAGES,
		.by_path = shape->path || !shape->fd,
		.rw_flags = (__force rwf_t)arguments[shape->flags],
	};
}

/* The ask of one end of a splice, whose offset lies at @pointer. */
static void call_read_splice(const struct call_shape *shape, const unsigned long *arguments,
			     enum iotrace_op_level level, struct iotrace_ask *ask)
{
	unsigned long pointer = arguments[level ? shape->offset2 : shape->offset];

	ask->op = level ? IOTRACE_FILE_WRITE : IOTRACE_FILE_READ;
	ask->file.fd = arguments[level ? shape->fd2 : shape->fd];
	/* If it cannot be read, the file's position will not have moved, which makes it unknown. */
	if (!pointer || iotrace_peek(&ask->offset, pointer, sizeof(ask->offset)))
		ask->offset = IOTRACE_AT_POSITION;
}

/* Its numbers mean other calls, so any of them may be an operation. */
static noinline void call_miss_foreign(struct iotrace_trace *trace)
{
	if (iotrace_op_is_wanted(trace))
		iotrace_fileop_miss(trace, IOTRACE_UNSEEN_COMPAT);
}

static noinline void call_begin(struct iotrace_trace *trace, struct pt_regs *regs,
				const struct call_shape *shape)
{
	unsigned long arguments[7] = {};
	struct iotrace_ask ask;
	unsigned int level;

	syscall_get_arguments(current, regs, arguments + 1);
	if (shape->kind == CALL_URING) {
		if (!iotrace_fileop(trace)->sees_uring)
			iotrace_fileop_miss(trace, IOTRACE_UNSEEN_URING);
	} else if (shape->kind == CALL_AIO_SUBMIT) {
		iotrace_aio_submit(trace, arguments + 1);
	} else {
		call_read_ask(shape, arguments, &ask);
		for (level = 0; level <= (shape->kind == CALL_SPLICE); level++) {
			if (shape->kind == CALL_SPLICE)
				call_read_splice(shape, arguments, level, &ask);
			iotrace_op_begin(trace, iotrace_op_key(level), ask.syscall, &ask, NULL);
		}
	}
}

static void call_end_level(struct iotrace_trace *trace, const struct call_shape *shape,
			   const unsigned long *arguments, enum iotrace_op_level level, long result)
{
	struct iotrace_ask ask;
	struct iotrace_pending op;

	if (!iotrace_op_take(trace, iotrace_op_key(level), &op))
		return;
	call_read_ask(shape, arguments, &ask);
	if (shape->kind == CALL_SPLICE)
		call_read_splice(shape, arguments, level, &ask);
	if (unlikely(op.proof != ask.syscall))
		iotrace_op_lose(trace, &op, IOTRACE_LOSS_HOOK_MISSED);
	else if (iotrace_ask_review(trace, &ask, result, &op.rec))
		iotrace_op_end(trace, &op, result);
	else
		iotrace_op_drop(trace, &op);
}

/* The filters are not asked again: a thread can be renamed or moved in the midst of a call. */
static noinline void call_end(struct iotrace_trace *trace, struct pt_regs *regs,
			      const struct call_shape *shape, long result)
{
	unsigned long arguments[7] = {};

	if (!iotrace_trace_is_running(trace) || !iotrace_arch_has_native_call(current, regs))
		return;
	syscall_get_arguments(current, regs, arguments + 1);
	if (shape->kind == CALL_AIO_SUBMIT) {
		iotrace_aio_submitted(trace, arguments + 1, result);
	} else if (shape->kind == CALL_AIO_COLLECT) {
		iotrace_aio_collected(trace, arguments + 1, result);
	} else if (shape->kind != CALL_URING) {
		if (shape->kind == CALL_SPLICE)
			call_end_level(trace, shape, arguments, IOTRACE_OP_SECOND, result);
		call_end_level(trace, shape, arguments, IOTRACE_OP_CALL, result);
	}
}

static void calls_enter(void *trace, struct pt_regs *regs, long number)
{
	const struct call_shape *shape;

	if (!iotrace_op_may_be_wanted(trace))
		return;
	shape = call_shape(number);
	if (unlikely(!iotrace_arch_has_native_call(current, regs)))
		call_miss_foreign(trace);
	else if (shape && shape->kind != CALL_AIO_COLLECT && iotrace_op_is_wanted(trace))
		call_begin(trace, regs, shape);
}

static void calls_exit(void *trace, struct pt_regs *regs, long result)
{
	const struct call_shape *shape =
		iotrace_op_may_be_wanted(trace) ? call_shape(syscall_get_nr(current, regs)) : NULL;

	if (shape && (shape->kind > CALL_VECTOR ||
		      iotrace_op_is_pending(trace, iotrace_op_key(IOTRACE_OP_CALL))))
		call_end(trace, regs, shape, result);
}

static const struct iotrace_hook_point *const call_points[] = {
	IOTRACE_POINT(.name = "sys_exit", .tracepoint = calls_exit),
	IOTRACE_POINT(.name = "sys_enter", .tracepoint = calls_enter),
	NULL,
};

int iotrace_fileop_attach_calls(struct iotrace_trace *trace)
{
	check_trace_callback_type_sys_enter(calls_enter);
	check_trace_callback_type_sys_exit(calls_exit);
	return iotrace_hooks_attach(&trace->hooks, trace, call_points);
}
