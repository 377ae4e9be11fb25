/* SPDX-License-Identifier: GPL-2.0 */
/* What a file operation says, as the values of a call and in words. */
#ifndef EVENT_FILE_OP_VALUES_H
#define EVENT_FILE_OP_VALUES_H

#include "event/event_text.h"
#include "event/file_op.h"

/*
 * As args_at(), but also for a file operation. Its arguments are its file, and then its offset or
 * its target. Its result is its bytes, or a negative errno.
 */
bool hit_value(struct context *context, const struct record_hit *hit, struct arg_place place,
	       struct arg *arg);

/* Each adds to @words, and returns all its text. */
/* file:read("/db/table", 8192) */
const char *event_text_file_op(struct event_text *words, struct context *context,
			       const struct record_file_op *op);
/* " = 4096" or " = ENOENT"; nothing if it has no more to say than that it succeeded */
const char *event_text_file_op_result(struct event_text *words, const struct record_file_op *op);
/* @before, and then: io_uring, 512 cached. Nothing if there is none of that. */
const char *event_text_file_op_remarks(struct event_text *words, const char *before,
				       const struct record_file_op *op);

#endif
