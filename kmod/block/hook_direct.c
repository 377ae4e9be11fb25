// SPDX-License-Identifier: GPL-2.0
/*
 * The handlers that follow a task through the extents of its direct I/O. They run in that
 * task; those of a kprobe with preemption off. None changes a register. Without one of
 * them some direct I/O has no file, so all are optional.
 */
#include "block/content.h"
#include "block/hook_points.h"
#include "compat/fs.h"
#include "compat/hook.h"
#include "fs/dirty.h"

static int direct_enter(struct kretprobe_instance *call, struct inode *inode, struct iomap *extent)
{
	struct iotrace_trace *trace = iotrace_kretprobe_trace(call);

	if (trace)
		iotrace_content_enter_extent(trace, inode, extent);
	return 0;
}

static int direct_leave(struct kretprobe_instance *call, struct pt_regs *regs)
{
	struct iotrace_trace *trace = iotrace_kretprobe_trace(call);

	if (trace)
		iotrace_content_leave_extent(trace);
	return 0;
}

/* f(inode, pos, length, dio, extent, source). It is called through a pointer, so those hold. */
static int direct_enter_actor(struct kretprobe_instance *call, struct pt_regs *regs)
{
	return direct_enter(call, iotrace_kprobe_pointer(regs, 0), iotrace_kprobe_pointer(regs, 4));
}

static const struct iotrace_hook_point direct_actor = {
	.name = "iomap_dio_actor",
	.enter = direct_enter_actor,
	.leave = direct_leave,
	.absent = IOTRACE_IOMAP_ITERATES,
	.optional = true,
};

/* These two are declared in a header that is private to fs/iomap, and cannot be checked. */
static void direct_iterate(void *trace, struct iomap_iter *iter, const void *ops,
			   unsigned long caller)
{
	/*
	 * A fault on the user's buffer can read another file in the midst of direct I/O. Before its
	 * first step, the iterator has no extent to leave.
	 */
	if ((iter->flags & IOMAP_DIRECT) && iter->iomap.length)
		iotrace_content_leave_extent(trace);
}

static void direct_map(void *trace, struct inode *inode, struct iomap *iomap)
{
	const struct iomap_iter *iter = container_of(iomap, struct iomap_iter, iomap);

	if (iter->flags & IOMAP_DIRECT)
		iotrace_content_enter_extent(trace, inode, iomap);
	else if (iter->flags == IOMAP_WRITE || iter->flags == (IOMAP_WRITE | IOMAP_NOWAIT))
		iotrace_dirty_write(trace, inode, iter->pos,
				    min_t(u64, iter->len,
					  iomap->offset + iomap->length - iter->pos));
}

/* f(iocb, buffer, iter). A read of one block or less takes this path, past both tracepoints. */
static int direct_enter_simple(struct kretprobe_instance *call, struct pt_regs *regs)
{
	struct iomap_iter *iter = iotrace_kprobe_pointer(regs, 2);

	return direct_enter(call, iter->inode, &iter->iomap);
}

static const struct iotrace_hook_point direct_iteration = {
	.name = "iomap_iter",
	.tracepoint = direct_iterate,
	.absent = !IOTRACE_IOMAP_ITERATES,
	.optional = true,
};

static const struct iotrace_hook_point direct_mapping = {
	.name = "iomap_iter_dstmap",
	.tracepoint = direct_map,
	.absent = !IOTRACE_IOMAP_ITERATES,
	.optional = true,
};

static const struct iotrace_hook_point direct_simple_read = {
	.name = "__iomap_dio_read_simple",
	.enter = direct_enter_simple,
	.leave = direct_leave,
	.absent = !IOTRACE_IOMAP_HAS_SIMPLE_READ,
	.optional = true,
};

const struct iotrace_hook_point *const iotrace_direct_points[] = {
	&direct_actor, &direct_iteration, &direct_mapping, &direct_simple_read, NULL,
};
