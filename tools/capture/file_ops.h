/* SPDX-License-Identifier: GPL-2.0 */
/* Joins the module's two records of a file operation, and gives it the I/O and waits that it holds. */
#ifndef CAPTURE_FILE_OPS_H
#define CAPTURE_FILE_OPS_H

#include "capture/containers.h"
#include "capture/submitted.h"
#include "event/file_op.h"
#include "event/wait.h"
#include "wait/syscalls.h"

/* More than the module can follow. Past this many, the oldest is given up. */
#define FILE_OPS_MAX (1U << 19)
/* An I/O looks through this many of the newest operations of AIO and io_uring. */
#define FILE_OPS_SEARCHED 4096
/* One that has lasted this long gets its ENTER, so that a hang can be seen. */
#define FILE_OPS_SHOW_NS (200 * NSEC_PER_MSEC)

struct open_op;

/* Zero it, then set the first three. */
struct file_ops {
	struct stream *stream;
	struct containers *containers;
	struct submissions *submissions; /* of struct submitted, which has each one's stacks */

	struct open_op *open;	   /* by ticket, the oldest first */
	struct open_op *innermost; /* by thread */
	struct open_op *async;	   /* a list, the newest first */
	struct names opened_as;	   /* for a file that no mount can place: the ID of a path */
	u32 last_id;
	struct name_ref scope, names[__IOTRACE_FILE_OP_COUNT], syscalls[SYSCALLS_MAX];
};

/* Where a thread is among traced calls. */
struct call_place {
	struct name_ref *function; /* the innermost, or NULL */
	u32 depth;
};

/* These take a FILE_BEGIN and a FILE_OP. */
int file_ops_begin(struct file_ops *ops, const struct iotrace_rec_file_op *rec,
		   struct call_place place);
int file_ops_end(struct file_ops *ops, const struct iotrace_rec_file_op *rec,
		 struct call_place place);
/* Returns 1 if the ticket was an operation's, 0 if not, or an error. */
int file_ops_drop(struct file_ops *ops, const struct iotrace_rec_drop *drop);

/* Call each of these three before the record is put. Takes a SUBMIT, and finds what it is inside. */
int file_ops_hold_submit(struct file_ops *ops, const struct iotrace_rec_io *io,
			 struct holder *holder);
/* Takes an IO or a WAITING, and in *@holder what its SUBMIT was inside. */
int file_ops_hold_io(struct file_ops *ops, const struct iotrace_rec_io *io, struct holder *holder);
int file_ops_hold_wait(struct file_ops *ops, struct record_wait *wait);
int file_ops_put_cancel(struct file_ops *ops, struct iotrace_rec_cancel cancel);

/* Every record from before @time_ns has come. */
int file_ops_advance(struct file_ops *ops, u64 time_ns);
/* Puts those that have not ended. */
int file_ops_close(struct file_ops *ops, u64 time_ns);
void file_ops_deinit(struct file_ops *ops);

#endif
