/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a recording, which may be hostile, from start to end in fixed memory. */
#ifndef TRACE_READER_H
#define TRACE_READER_H

#include "trace/format.h"

struct reader {
	int fd;
	const char *name;
	struct file_header header;
	bool quiet; /* do not tell of damage */

	/* What has been found so far. */
	u64 offset; /* in the file, of data[start] */
	u64 damaged_parts;
	u64 unchecked; /* records that were read from a chunk without its end */

	char *data;
	size_t start, end; /* the bytes not yet used */
	size_t chunk_left; /* of those, the current chunk's valid records */
	bool at_eof;
	bool in_cut_chunk;
	bool saw_last;
	u32 sequence; /* of the next chunk */
};

/* @path may be "-". Fails unless it is a recording of a version that is known. */
int reader_open(struct reader *reader, const char *path);
void reader_close(struct reader *reader);

/*
 * Returns 1 with a valid record, which lasts until the next call, 0 at the end,
 * or an error. A damaged part is reported and passed over.
 */
int reader_next(struct reader *reader, const struct iotrace_rec **rec);

enum recording_state {
	RECORDING_NONE, /* not a recording, or not readable */
	RECORDING_CUT,
	RECORDING_ENDED,
};

/* Looks only at the two ends of a regular file. */
enum recording_state recording_state(const char *path);

#endif
