/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A live trace, which a child process runs and records. Unless that is to a file, it is to a pipe
 * that is emptied into memory, so a viewer that is held up takes no more of that.
 */
#ifndef VIEWER_FEED_H
#define VIEWER_FEED_H

#include <sys/types.h>

#include "event/sink.h"

/* Runs in the child. It records to its file or to standard output, with @ready as its view. */
typedef int feed_trace_fn(void *data, struct view *ready);

/* Zeroed, there is none. */
struct feed {
	pid_t child;
	int status; /* the child's exit status, once it has ended */
	bool has_begun;
	bool has_ended;	  /* and all that it recorded can be read */
	int pipe, memory; /* or -1 */
	u64 size;	  /* of memory */
	char path[32];	  /* of memory */
};

/* Returns once the trace has begun, or has ended without that; feed->has_begun tells which. */
int feed_start(struct feed *feed, feed_trace_fn *trace, void *data, bool is_to_file);
/* Takes what has come, until memory has @size bytes. */
void feed_pump(struct feed *feed, u64 size);
/* Frees the bytes of memory from @from to @to. */
void feed_forget(struct feed *feed, u64 from, u64 to);
/* Ends the trace, and returns its exit status. */
int feed_stop(struct feed *feed);

#endif
