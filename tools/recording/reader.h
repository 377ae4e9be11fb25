/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a recording, which may be hostile, from start to end in bounded memory. */
#ifndef RECORDING_READER_H
#define RECORDING_READER_H

#include "base/progress.h"
#include "recording/format.h"

struct skipped {
	u64 events, lost;
	u64 last_ns;
};

/* A run of the file's bytes. */
struct extent {
	u64 offset, size;
};

struct delta_decoder;
struct index;
struct segment;
struct shortcut;

struct reader {
	int fd;
	bool is_stdin;
	bool quiet;	 /* do not tell of damage */
	bool is_growing; /* a chunk that lacks its end is left for later */
	const char *name;
	struct file_header header;
	struct ring_header ring; /* all zero if it is none */
	u64 size;		 /* of what there is to read; 0 if that is not known */
	u64 end_at;		 /* no chunk from this offset on is read */
	struct progress progress;
	/* If set, it is asked before each chunk, and ends the reading by returning false. */
	bool (*goes_on)(void *data, u64 offset);
	void *hook_data;

	/* A chunk outside this range is passed over unread, unless a later one may need it. */
	u64 from_ns, to_ns;
	/* If there is an index, so is a segment outside it, or one for which this returns false. */
	bool (*wants)(void *data, const struct segment *segment);
	void *wants_data;
	struct index *index;
	bool all_names;	   /* of such segments, and not only those that are still in use */
	bool needs_forks;  /* of such segments */
	bool spares_texts; /* it gives no FILE or NAME of such segments */
	bool spares_tail;  /* it ends at the last segment that it wants, and so may lack END */

	/* What has been found so far. */
	u64 offset; /* of data[start], in the order of reading */
	u64 damaged_parts;
	u64 unchecked; /* records that were read from a chunk without its end */
	struct skipped skipped;
	bool compressed;

	struct extent extents[3], *extent; /* the parts of a ring, and the one being read */
	struct shortcut *shortcut;
	u64 stop_at;  /* the end of the segment that is being read */
	u64 position; /* of fd */
	void *zstd;
	char *unpacked;
	struct delta_decoder *decoder;

	char *data;
	size_t start, end;   /* the bytes not yet used */
	const char *records; /* the current chunk's valid ones, in one of those three */
	size_t chunk_left;
	bool at_eof;
	bool in_cut_chunk;
	bool saw_last;
	u32 sequence; /* of the next chunk */
};

/* @path may be "-". Fails unless it is a recording of a version that is known. */
int reader_open(struct reader *reader, const char *path);
void reader_close(struct reader *reader);

/* For reader_next(). Returns as that does, or 2 if a new chunk has the record. */
int reader_advance(struct reader *reader, const struct iotrace_rec **rec);

/*
 * Returns 1 with a valid record, which lasts until the next call, 0 at the end,
 * or an error. A damaged part is reported and passed over.
 */
static inline int reader_next(struct reader *reader, const struct iotrace_rec **rec)
{
	const struct iotrace_rec *next;

	if (!reader->chunk_left) {
		int ret = reader_advance(reader, rec);

		if (ret < 2)
			return ret;
	}
	next = (const void *)reader->records;
	reader->records += next->size;
	reader->chunk_left -= next->size;
	reader->unchecked += reader->in_cut_chunk;
	*rec = next;
	return 1;
}

/* After reader_next(): takes the rest of its chunk too. Returns the bytes from that record on. */
size_t reader_take_chunk(struct reader *reader, const struct iotrace_rec *rec);

static inline bool reader_can_rewind(const struct reader *reader)
{
	return reader->size && !reader->is_stdin;
}

/* These two need that. The chunk at @offset is to have @sequence. */
void reader_seek(struct reader *reader, u64 offset, u32 sequence);
/* Goes back to the first chunk, with no range, and forgets what was found. */
void reader_rewind(struct reader *reader);
/* NULL if it has no sound one. It lasts as long as the reader. */
struct index *reader_index(struct reader *reader);
/* In place of its own. It is not freed. */
void reader_set_index(struct reader *reader, struct index *index);

enum recording_state {
	RECORDING_NONE, /* not a recording, or not readable */
	RECORDING_CUT,
	RECORDING_ENDED,
};

/* Looks only at the two ends of a regular file. */
enum recording_state recording_state(const char *path);

#endif
