// SPDX-License-Identifier: GPL-2.0
#include <linux/aio_abi.h>
#include <linux/fs.h>
#include <linux/jhash.h>
#include <linux/unistd.h>

#include "core/peek.h"
#include "fileop/aio.h"
#include "fileop/op.h"

/* Preemption may be off, so of one call no more are followed, and for no longer. */
#define AIO_BATCH_MAX 1024
#define AIO_BATCH_NS  (4 * NSEC_PER_MSEC)

/* A program may reuse a control block as soon as it is submitted, but then gives it other data. */
static u64 aio_key(u64 context, u64 block, u64 data)
{
	u64 words[] = { context, block, data, current->tgid };
	u64 key = (u64)jhash2((u32 *)words, sizeof(words) / 4, 0) << 32 |
		  jhash2((u32 *)words, sizeof(words) / 4, 1);

	return key >> 2 | BIT_ULL(62);
}

/* Copies the control block @index of a submission, and returns its key; or 0. */
static u64 aio_read_block(const unsigned long *arguments, long index, struct iocb *block)
{
	unsigned long address;

	if (iotrace_peek(&address, arguments[2] + index * sizeof(address), sizeof(address)) ||
	    iotrace_peek(block, address, sizeof(*block)))
		return 0;
	return aio_key(arguments[0], address, block->aio_data);
}

static bool aio_read_ask(const struct iocb *block, struct iotrace_ask *ask)
{
	bool has_vector = block->aio_lio_opcode == IOCB_CMD_PREADV ||
			  block->aio_lio_opcode == IOCB_CMD_PWRITEV;

	ask->file.fd = block->aio_fildes;
	ask->offset = max_t(s64, block->aio_offset, 0);
	ask->count = block->aio_nbytes;
	ask->vector = has_vector ? block->aio_buf : 0;
	ask->rw_flags = block->aio_rw_flags;
	switch (block->aio_lio_opcode) {
	case IOCB_CMD_PREAD:
	case IOCB_CMD_PREADV:
		ask->op = IOTRACE_FILE_READ;
		return true;
	case IOCB_CMD_PWRITE:
	case IOCB_CMD_PWRITEV:
		ask->op = IOTRACE_FILE_WRITE;
		return true;
	case IOCB_CMD_FSYNC:
	case IOCB_CMD_FDSYNC:
		ask->op = IOTRACE_FILE_SYNC;
		return true;
	default:
		return false;
	}
}

void iotrace_aio_submit(struct iotrace_trace *trace, const unsigned long *arguments)
{
	struct iotrace_ask ask = { .way = IOTRACE_WAY_AIO, .syscall = __NR_io_submit };
	u64 until_ns = ktime_get_ns() + AIO_BATCH_NS, key;
	long count = arguments[1], i;
	struct iocb block;

	if (count > AIO_BATCH_MAX)
		iotrace_fileop_miss(trace, IOTRACE_UNSEEN_AIO);
	count = clamp_t(long, count, 0, AIO_BATCH_MAX);
	for (i = 0; i < count; i++) {
		if (i && !(i % 4) && ktime_get_ns() > until_ns) {
			iotrace_fileop_miss(trace, IOTRACE_UNSEEN_AIO);
			return;
		}
		key = aio_read_block(arguments, i, &block);
		ask.pages = IOTRACE_ASK_PAGES / count;
		if (!key) {
			iotrace_fileop_miss(trace, IOTRACE_UNSEEN_AIO);
		} else if (aio_read_ask(&block, &ask)) {
			/* The vectors share the same bound as the pages. */
			if (ask.vector && ask.count > ask.pages)
				ask.count = U64_MAX;
			iotrace_op_begin(trace, key, 0, &ask, NULL);
		}
	}
}

/* The call stops at the first block that it refuses, and gives its error only if that is the first. */
void iotrace_aio_submitted(struct iotrace_trace *trace, const unsigned long *arguments, long result)
{
	long count = min_t(long, arguments[1], AIO_BATCH_MAX), i;
	struct iotrace_pending op;
	struct iocb block;
	u64 key;

	for (i = max(result, 0L); i < count; i++) {
		key = aio_read_block(arguments, i, &block);
		if (!key || !iotrace_op_take(trace, key, &op))
			continue;
		if (!i && result < 0)
			iotrace_op_end(trace, &op, result);
		else
			iotrace_op_drop(trace, &op);
	}
}

void iotrace_aio_collected(struct iotrace_trace *trace, const unsigned long *arguments, long result)
{
	struct io_event event;
	struct iotrace_pending op;
	long i;

	/* The filters may keep the thread that submits, and not this one. */
	for (i = 0; i < result; i++) {
		if (i == AIO_BATCH_MAX ||
		    iotrace_peek(&event, arguments[3] + i * sizeof(event), sizeof(event))) {
			if (iotrace_op_is_wanted(trace))
				iotrace_fileop_miss(trace, IOTRACE_UNSEEN_AIO);
			return;
		}
		if (iotrace_op_take(trace, aio_key(arguments[0], event.obj, event.data), &op))
			iotrace_op_end(trace, &op, event.res);
	}
}
