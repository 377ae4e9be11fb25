/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes a recording. A record goes through --redact, name_reemit.h, delta.h, zstd and the
 * ring, in that order, each but delta.h only if the options ask for it. Unless there is a ring,
 * each record also goes to an indexer. Failures stick in the struct out.
 */
#ifndef RECORDING_WRITER_H
#define RECORDING_WRITER_H

#include "event/sink.h"
#include "recording/format.h"

/*
 * Damage costs a whole chunk, so they are small. Yet each must spell out anew who and what its
 * records are about. Only a chunk of one record may have more data than this.
 */
#define WRITER_DATA_SIZE    (1U << 16)
#define WRITER_RECORDS_SIZE (1U << 19)

struct writer_options {
	bool compress;
	bool redact;
	bool sparing; /* write only the names and forks that the other records need */
	u64 max_size; /* 0, or 1 MiB and up; the file must be a regular one, and empty */
};

struct delta_encoder;
struct indexer;
struct shaping;

struct writer {
	struct recorder recorder;  /* first, so that it can be cast back */
	struct chunk_header chunk; /* being filled, in out's buffer, if its raw_size is not 0 */
	char *data, *end;	   /* of that chunk */
	u32 plain_limit; /* a raw_size that is sure to fit; 0 with options, or with no chunk */
	u64 lost;	 /* the sum of the chunk's LOST records */
	u64 offset;	 /* of that chunk, unless there is a ring */
	bool has_packed; /* a chunk that is not the index's */
	struct delta_encoder *encoder;
	void *zstd;
	struct shaping *shaping; /* NULL without options */
	struct indexer *indexer; /* or NULL */
};

/* A recording with no options and no index. Each needs writer_deinit(), even if it fails. */
int writer_init(struct writer *writer, struct out *out);
int writer_init_with(struct writer *writer, struct out *out, const struct writer_options *options);
void writer_deinit(struct writer *writer);

void writer_put(struct writer *writer, const struct iotrace_rec *rec);

/* For an indexer, between chunks: writes one that holds @size bytes of an enum index_part_id. */
void writer_put_index(struct writer *writer, u32 part, const void *bytes, size_t size);

/* Makes a reader find that a part is missing here. */
void writer_put_gap(struct writer *writer);
/* Hands all that was put to the kernel, so that it survives the tool. */
void writer_flush(struct writer *writer);
/* With max_size: how many bytes the file would have by now without it. */
u64 writer_position(const struct writer *writer);
/* With max_size, in a live trace: see process_tree_prune(). */
void writer_prune_processes(struct writer *writer);
/* What max_size has pushed out, or NULL if nothing. */
const struct ring_mark *writer_dropped(const struct writer *writer);

static inline struct writer *writer_of(struct recorder *recorder)
{
	return (struct writer *)recorder;
}

#endif
