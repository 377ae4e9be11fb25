/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The record of a file operation. It is a call, named file:OP, that has these members in place of
 * values. Most hold nothing, and so have HIT_WHOLE and no ENTER. An ENTER is written only once
 * something is inside it, and may be later than its start. Those of AIO and io_uring have HIT_KEYED.
 */
#ifndef EVENT_FILE_OP_H
#define EVENT_FILE_OP_H

#include "event/record.h"

/* Besides IOTRACE_FILE_OP_*. */
#define FILE_OP_NAMED_LATE (1U << 13) /* its ENTER has no file */
#define FILE_OP_INNER	   (1U << 14) /* it is inside another, whose time includes its own */
#define FILE_OP_NO_HOLDS   (1U << 15) /* its beginning was lost, so what it held is not known */

struct record_file_op {
	union {
		struct record_hit hit; /* with HIT_FILE_OP and HIT_STACKS */
		__u8 stacked[sizeof(struct record_stacked_hit)];
	};
	__u8 no_values; /* 0 */
	__u8 op;	/* enum iotrace_file_op */
	__u8 way;	/* enum iotrace_file_way */
	__u8 reserved;
	__u16 flags;
	__u16 error;
	__u64 file;
	__u64 target;  /* of a rename */
	__u64 syscall; /* these two are IDs of NAMEs, or 0 */
	__u64 function;
	__u64 offset;
	__u64 io_bytes; /* these two and ios are of what has ended inside it */
	__u64 wait_ns;
	__u32 ios;
	__u32 id; /* counts from 1, and is never 0 */
	__u32 bytes;
	__u32 cached;
	char process[IOTRACE_COMM_SIZE];
	__u64 container_file; /* the ID of a NAME, or 0. A record may end before it */
};

static inline u64 file_op_container_file(const struct record_file_op *op)
{
	return op->hit.rec.size >= sizeof(*op) ? op->container_file : 0;
}

/* Of any record that is a struct record_hit. NULL unless it is an operation's end or its ENTER. */
static inline const struct record_file_op *hit_file_op(const struct record_hit *hit)
{
	return hit->flags & HIT_FILE_OP ? (const void *)hit : NULL;
}

static inline bool file_op_has_ended(const struct record_file_op *op)
{
	return op->hit.rec.type == RECORD_FILE_OP && call_is_timed(&op->hit);
}

static inline u64 file_op_ns(const struct record_file_op *op)
{
	return op->hit.rec.time_ns - op->hit.start_ns;
}

static inline bool file_op_moves_data(unsigned int op)
{
	return op == IOTRACE_FILE_READ || op == IOTRACE_FILE_WRITE;
}

static inline bool file_op_knows_cached(const struct record_file_op *op)
{
	return op->op == IOTRACE_FILE_READ && file_op_has_ended(op) &&
	       !(op->flags & IOTRACE_FILE_OP_NO_CACHED);
}

/* Any value gives a name. That of a call is file:OP. */
const char *file_op_call_name(unsigned int op);
const char *file_op_name(unsigned int op);
const char *file_way_name(unsigned int way);

#endif
