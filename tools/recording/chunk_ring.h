/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the newest chunks in a file of bounded size. The oldest are overwritten a segment
 * at a time, and the ring header at the file's start is true after every single write.
 */
#ifndef RECORDING_CHUNK_RING_H
#define RECORDING_CHUNK_RING_H

#include "base/out.h"
#include "recording/format.h"

#define RING_SEGMENTS 16

struct ring {
	struct out *out; /* for its file and its error; its buffer is empty */
	struct ring_header header;
	struct ring_mark next;			   /* the place of the next chunk */
	struct ring_mark marks[RING_SEGMENTS + 1]; /* where each segment but the oldest begins */
	size_t nr_marks;
	u64 segment_end;
};

/* The ring takes what is left of @max_size after all that @out was given. */
void ring_init(struct ring *ring, struct out *out, u64 max_size, u32 sequence);
/* @bytes are a copy of @chunk and then its data. @lost is the sum of its LOST records. */
void ring_append(struct ring *ring, const struct chunk_header *chunk, const char *bytes, u64 lost);

static inline bool ring_wants_segment(const struct ring *ring)
{
	return ring->next.at >= ring->segment_end;
}

/* Says that the chunks from here on need none before them. Nothing older is from after @now_ns. */
void ring_begin_segment(struct ring *ring, u64 now_ns);

#endif
