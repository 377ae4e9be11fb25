/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a recording, which may be hostile, from start to end in fixed memory. */
#ifndef RECORDING_READER_H
#define RECORDING_READER_H

#include "base/progress.h"
#include "recording/format.h"

struct skipped {
	u64 events;
	u64 last_ns;
};

/* A run of the file's bytes. */
struct extent {
	u64 offset, size;
};

struct reader {
	int fd;
	const char *name;
	struct file_header header;
	struct ring_index ring; /* all zero if it is none */
	u64 size;		/* of what there is to read; 0 if that is not known */
	bool quiet;		/* do not tell of damage */
	struct progress progress;
	/* A chunk outside this range is passed over unread, unless a later one may need it. */
	u64 from_ns, to_ns;

	/* What has been found so far. */
	u64 offset; /* of data[start], in the order of reading */
	u64 damaged_parts;
	u64 unchecked; /* records that were read from a chunk without its end */
	struct skipped skipped;
	bool compressed;

	struct extent extents[3], *extent; /* the parts of a ring, and the one being read */
	u64 position;			   /* of fd */
	void *zstd;
	char *unpacked;

	char *data;
	size_t start, end;   /* the bytes not yet used */
	const char *records; /* the current chunk's valid ones, in data or unpacked */
	size_t chunk_left;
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
