/* SPDX-License-Identifier: GPL-2.0 */
/* Makes the index of a recording, as it is written or as it is read. */
#ifndef RECORDING_INDEXER_H
#define RECORDING_INDEXER_H

#include "recording/index.h"
#include "recording/name_reemit.h"

/* A segment ends once it has this many bytes of records. Past SEGMENTS_MAX, they merge in pairs. */
#define SEGMENT_SIZE (1U << 20)
/* A recording with no more bytes of records is read in a moment, and needs no index. */
#define INDEXED_SIZE (4U << 20)

struct indexer {
	struct recorder recorder; /* first, so that it can be cast back */
	struct stream stream;	  /* has what a replay would */
	struct index index;
	struct overview overview;

	struct writer *stores[PART_ROOT];
	struct segment *segment; /* the last */
	struct name_reemit names;
	u64 names_from, names_repeated; /* the place and size of the last run of all names */
	u64 bytes, segment_end, segment_size;
	int error; /* it sticks */
};

/* The pages of PART_NAMES go to @names, and the others to @rest. The first chunk is at @offset. */
struct indexer *indexer_create(struct writer *names, struct writer *rest, u64 offset);
void indexer_destroy(struct indexer *indexer);

/* These take a valid record, or @size bytes of them, and write nothing. */
void indexer_put_record(struct indexer *indexer, const struct iotrace_rec *rec);
void indexer_put(struct indexer *indexer, const char *records, size_t size);
/* Call it after each chunk, with the place of the next. */
void indexer_end_chunk(struct indexer *indexer, u64 offset, u32 sequence);
/* Writes the rest of the index, if there is to be one. @end is to be written after it. */
void indexer_finish(struct indexer *indexer, const struct iotrace_rec *end, u32 root_flags);

#endif
