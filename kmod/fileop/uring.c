// SPDX-License-Identifier: GPL-2.0
/*
 * Operations through io_uring. What a request holds is private, but its entry in the submission
 * queue is the program's interface, and is still there when the request is submitted.
 */
#include <linux/nospec.h>

#include "compat/uring.h"
#include "fileop/op.h"

#ifdef IOTRACE_HAS_URING

/* A splice has a second operation, under the next address. */
static u64 uring_key(const struct io_kiocb *req, enum iotrace_op_level level)
{
	return (unsigned long)req + level;
}

static u64 uring_proof(const struct io_kiocb *req)
{
	return req->cqe.user_data ^ (unsigned long)req->ctx ^ (u64)req->opcode << 56;
}

/* Copies the entry that the ring has just taken. The program can change it at any time. */
static bool uring_read_entry(const struct io_kiocb *req, struct io_uring_sqe *entry)
{
	const struct io_ring_ctx *ring = req->ctx;
	u32 index = (ring->cached_sq_head - 1) & (ring->sq_entries - 1);

	if (ring->sq_array)
		index = READ_ONCE(ring->sq_array[index]);
	if (index >= ring->sq_entries)
		return false;
	index = array_index_nospec(index, ring->sq_entries)
		<< !!(ring->flags & IORING_SETUP_SQE128);
	data_race(memcpy(entry, &ring->sq_sqes[index], sizeof(*entry))); /* it is checked below */
	return entry->opcode == req->opcode && entry->user_data == req->cqe.user_data;
}

/* Returns an enum iotrace_file_op, or -1. */
static int uring_op(u8 opcode)
{
	switch (opcode) {
	case IORING_OP_OPENAT:
	case IORING_OP_OPENAT2:
		return IOTRACE_FILE_OPEN;
	case IORING_OP_STATX:
		return IOTRACE_FILE_STAT;
	case IORING_OP_READ:
	case IORING_OP_READV:
	case IORING_OP_READ_FIXED:
	case IOTRACE_URING_READV_FIXED:
		return IOTRACE_FILE_READ;
	case IORING_OP_WRITE:
	case IORING_OP_WRITEV:
	case IORING_OP_WRITE_FIXED:
	case IOTRACE_URING_WRITEV_FIXED:
	case IORING_OP_SPLICE:
		return IOTRACE_FILE_WRITE;
	case IORING_OP_FSYNC:
	case IORING_OP_SYNC_FILE_RANGE:
		return IOTRACE_FILE_SYNC;
	case IOTRACE_URING_FTRUNCATE:
		return IOTRACE_FILE_TRUNCATE;
	case IORING_OP_RENAMEAT:
		return IOTRACE_FILE_RENAME;
	case IORING_OP_UNLINKAT:
		return IOTRACE_FILE_UNLINK;
	default:
		return -1;
	}
}

static void uring_begin(struct iotrace_trace *trace, struct io_kiocb *req, int op,
			const struct io_uring_sqe *entry)
{
	bool is_splice = entry->opcode == IORING_OP_SPLICE;
	bool by_path = op == IOTRACE_FILE_OPEN || op == IOTRACE_FILE_STAT ||
		       op == IOTRACE_FILE_RENAME || op == IOTRACE_FILE_UNLINK;
	bool has_vector = entry->opcode == IORING_OP_READV || entry->opcode == IORING_OP_WRITEV ||
			  entry->opcode == IOTRACE_URING_READV_FIXED ||
			  entry->opcode == IOTRACE_URING_WRITEV_FIXED;
	struct iotrace_ask ask = {
		.op = op,
		.way = IOTRACE_WAY_URING,
		.syscall = IOTRACE_SYSCALL_UNKNOWN,
		.file = { entry->fd, by_path ? entry->addr : 0 },
		.target = { entry->len, op == IOTRACE_FILE_RENAME ? entry->addr2 : 0 },
		.offset = entry->off,
		.count = entry->len,
		.vector = has_vector ? entry->addr : 0,
		.pages = IOTRACE_ASK_PAGES,
		.by_path = by_path,
		.rw_flags = is_splice ? 0 : (__force rwf_t)entry->rw_flags,
		.is_fixed = !by_path && (entry->flags & IOSQE_FIXED_FILE),
	};

	iotrace_op_begin(trace, uring_key(req, IOTRACE_OP_CALL), uring_proof(req), &ask, NULL);
	if (!is_splice)
		return;
	if (entry->splice_flags & SPLICE_F_FD_IN_FIXED) {
		iotrace_fileop_miss(trace, IOTRACE_UNSEEN_URING);
		return;
	}
	ask.op = IOTRACE_FILE_READ;
	ask.file.fd = entry->splice_fd_in;
	ask.offset = entry->splice_off_in;
	ask.is_fixed = false;
	iotrace_op_begin(trace, uring_key(req, IOTRACE_OP_SECOND), uring_proof(req), &ask, NULL);
}

/* Returns false if its file has turned out to be none of a file system's. */
static bool uring_name_fixed(struct iotrace_trace *trace, struct io_kiocb *req,
			     struct iotrace_pending *op)
{
	struct iotrace_ask ask = { .op = op->rec.op, .way = IOTRACE_WAY_URING, .is_fixed = true };

	/* A request that was cancelled, or names no file of the ring's, never gets one. */
	return !op->is_fixed || !req->file ||
	       iotrace_ask_describe_file(trace, &ask, req->file, &op->rec);
}

/* Without @is_done, the request is being used again, and so no hook has seen its last end. */
static void uring_end(struct iotrace_trace *trace, struct io_kiocb *req, bool is_done)
{
	unsigned int level;
	struct iotrace_pending op;

	for (level = IOTRACE_OP_CALL; level <= IOTRACE_OP_SECOND; level++) {
		if (!iotrace_op_take(trace, uring_key(req, level), &op))
			continue;
		if (!is_done || op.proof != uring_proof(req))
			iotrace_op_lose(trace, &op, IOTRACE_LOSS_HOOK_MISSED);
		else if (uring_name_fixed(trace, req, &op))
			iotrace_op_end(trace, &op, req->cqe.res);
		else
			iotrace_op_drop(trace, &op);
	}
}

/* In the task that submits, or the ring's own thread, under the ring's lock. */
static void uring_submit(void *trace, IOTRACE_URING_SUBMIT)
{
	struct io_uring_sqe entry;
	int op;

	if (!iotrace_op_may_be_wanted(trace))
		return;
	uring_end(trace, req, false);
	op = uring_op(req->opcode);
	if (op < 0 || !iotrace_op_is_wanted(trace))
		return;
	/* One that asks for no completion passes no tracepoint when it succeeds. */
	if (uring_read_entry(req, &entry) && !(entry.flags & IOSQE_CQE_SKIP_SUCCESS))
		uring_begin(trace, req, op, &entry);
	else
		iotrace_fileop_miss(trace, IOTRACE_UNSEEN_URING);
}

/* In any task, perhaps under the ring's lock of completions. The request still holds its file. */
static void uring_complete(void *trace, IOTRACE_URING_COMPLETE)
{
	if (request && uring_op(((struct io_kiocb *)request)->opcode) >= 0)
		uring_end(trace, request, true);
}

static const struct iotrace_hook_point *const uring_points[] = {
	IOTRACE_POINT(.name = "io_uring_complete", .tracepoint = uring_complete),
	IOTRACE_POINT(.name = IOTRACE_URING_SUBMIT_NAME, .tracepoint = uring_submit),
	NULL,
};

int iotrace_fileop_attach_uring(struct iotrace_trace *trace)
{
	check_trace_callback_type_io_uring_submit_req(uring_submit);
	check_trace_callback_type_io_uring_complete(uring_complete);
	return iotrace_hooks_attach(&trace->hooks, trace, uring_points);
}

#else

int iotrace_fileop_attach_uring(struct iotrace_trace *trace)
{
	return -EOPNOTSUPP;
}

#endif
