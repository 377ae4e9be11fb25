// SPDX-License-Identifier: GPL-2.0
/*
 * Before Linux 6.3, zram, brd and pmem take swap and the page cache's I/O one page at a time, in
 * a call that makes no bio and passes no tracepoint. These handlers go around that call. They run
 * in the submitting task with preemption off, take no lock, and change no register.
 */
#include "block/hook_points.h"
#include "block/stacked.h"
#include "compat/block.h"

/* f(bdev, sector, page, ...). Returning 1 spares the call its return probe. */
static int page_enter(struct kretprobe_instance *call, struct pt_regs *regs, blk_opf_t op)
{
	struct block_device *bdev = iotrace_kprobe_pointer(regs, 0);
	struct page *page = iotrace_kprobe_pointer(regs, 2);
	struct iotrace_trace *trace = iotrace_kretprobe_trace(call);
	struct bio_vec vector = { .bv_page = page, .bv_len = iotrace_rw_page_size(bdev, page) };
	struct bio bio;

	if (!trace || !vector.bv_len)
		return 1;
	/* The bio that any other device would have got. */
	bio = (struct bio){
		.bi_opf = op,
		.bi_iter.bi_sector = get_start_sect(bdev) + regs_get_kernel_argument(regs, 1),
		.bi_iter.bi_size = vector.bv_len,
		.bi_io_vec = &vector,
		.bi_vcnt = 1,
		.bi_private = &bio, /* see iotrace_bio_is_made_up() */
	};
	iotrace_bio_place(&bio, bdev);
	return !iotrace_stacked_start_call(trace, call, &bio);
}

static int page_enter_read(struct kretprobe_instance *call, struct pt_regs *regs)
{
	return page_enter(call, regs, REQ_OP_READ);
}

static int page_enter_write(struct kretprobe_instance *call, struct pt_regs *regs)
{
	return page_enter(call, regs, REQ_OP_WRITE);
}

static int page_leave(struct kretprobe_instance *call, struct pt_regs *regs)
{
	struct iotrace_trace *trace = iotrace_kretprobe_trace(call);

	if (trace)
		iotrace_stacked_end_call(trace, call, (int)regs_return_value(regs));
	return 0;
}

/* Without these the audit reports what they would have seen. */
static const struct iotrace_hook_point page_read = {
	.name = "bdev_read_page",
	.enter = page_enter_read,
	.leave = page_leave,
	.absent = !IOTRACE_HAS_RW_PAGE,
	.optional = true,
};

static const struct iotrace_hook_point page_write = {
	.name = "bdev_write_page",
	.enter = page_enter_write,
	.leave = page_leave,
	.absent = !IOTRACE_HAS_RW_PAGE,
	.optional = true,
};

const struct iotrace_hook_point *const iotrace_page_points[] = { &page_read, &page_write, NULL };
