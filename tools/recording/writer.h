/* SPDX-License-Identifier: GPL-2.0 */
/* Writes a recording. Failures stick in the struct out. */
#ifndef RECORDING_WRITER_H
#define RECORDING_WRITER_H

#include "base/hot.h"
#include "base/out.h"
#include "recording/format.h"

/* Damage costs a whole chunk, so they are small; yet any one record fits. */
#define WRITER_CHUNK_SIZE (1U << 16)

struct writer_options {
	bool compress;
	bool redact;
	bool sparing; /* write only the names and forks that the other records need */
	u64 max_size; /* 0, or 1 MiB and up; the file must be a regular one, and empty */
};

struct shaping;

struct writer {
	struct out *out;
	struct chunk_header chunk; /* being filled, in out's buffer, if its raw_size is not 0 */
	char *records;
	u64 lost;		 /* the sum of the chunk's LOST records */
	struct shaping *shaping; /* NULL without options */
};

/* A plain recording, which needs no writer_deinit(). */
void writer_init(struct writer *writer, struct out *out);
int writer_init_with(struct writer *writer, struct out *out, const struct writer_options *options);
void writer_deinit(struct writer *writer);

void writer_put(struct writer *writer, const struct iotrace_rec *rec);

/* For writer.c and the function below. The chunk has been begun, and has room. */
static __always_inline void writer_add(struct writer *writer, const struct iotrace_rec *rec,
				       bool is_event)
{
	struct chunk_header *chunk = &writer->chunk;
	char *to = writer->records + chunk->raw_size;
	u64 time_ns = rec->time_ns;
	size_t size = rec->size;

	chunk->raw_size += size;
	chunk->events += is_event;
	chunk->first_ns = min_u64(chunk->first_ns, time_ns);
	chunk->last_ns = max_u64(chunk->last_ns, time_ns);
	memcpy(to, rec, size);
}

/* As writer_put(), for a caller that knows what @rec is. */
static __always_inline void writer_put_momentary(struct writer *writer,
						 const struct iotrace_rec *rec, bool is_event)
{
	u32 used = writer->chunk.raw_size;

	if (likely(!writer->shaping && used && used + rec->size <= WRITER_CHUNK_SIZE))
		writer_add(writer, rec, is_event);
	else
		writer_put(writer, rec);
}

/* Makes a reader find that a part is missing here. */
void writer_put_gap(struct writer *writer);
/* Hands all that was put to the kernel, so that it survives the tool. */
void writer_flush(struct writer *writer);
/* What max_size has pushed out, or NULL if nothing. */
const struct ring_mark *writer_dropped(const struct writer *writer);

#endif
