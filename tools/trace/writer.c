// SPDX-License-Identifier: GPL-2.0
#include "trace/writer.h"

/* Damage costs a whole chunk, so they are small; yet any one record fits. */
#define CHUNK_SIZE (1U << 16)

_Static_assert(CHUNK_SIZE >= RECORD_SIZE_MAX, "a record must fit in a chunk");

void writer_init(struct writer *writer, struct out *out)
{
	struct file_header header = { .version = FORMAT_VERSION, .writer = IOTRACE_VERSION };

	memcpy(header.magic, FORMAT_MAGIC, sizeof(header.magic));
	header.check = HEADER_CHECK(&header);
	*writer = (struct writer){ .out = out };
	out_bytes(out, &header, sizeof(header));
}

static void writer_close_chunk(struct writer *writer)
{
	struct chunk_header *chunk = &writer->chunk;

	if (!chunk->size)
		return;
	memcpy(chunk->magic, CHUNK_MAGIC, sizeof(chunk->magic));
	chunk->records_check = XXH3_64bits(writer->records, chunk->size);
	chunk->check = HEADER_CHECK(chunk);
	memcpy(writer->records - sizeof(*chunk), chunk, sizeof(*chunk));
	out_end(writer->out, writer->records + chunk->size);
	*chunk = (struct chunk_header){ .sequence = chunk->sequence + 1 };
}

void writer_put(struct writer *writer, const struct iotrace_rec *rec)
{
	struct chunk_header *chunk = &writer->chunk;

	/* END has a chunk to itself, so the totals outlive damage to the last events. */
	if (chunk->size + rec->size > CHUNK_SIZE || rec->type == RECORD_END)
		writer_close_chunk(writer);
	if (!chunk->size) {
		writer->records = out_begin(writer->out, sizeof(*chunk) + CHUNK_SIZE);
		writer->records += sizeof(*chunk);
		chunk->first_ns = rec->time_ns;
	}
	memcpy(writer->records + chunk->size, rec, rec->size);
	chunk->size += rec->size;
	chunk->first_ns = min_u64(chunk->first_ns, rec->time_ns);
	chunk->last_ns = max_u64(chunk->last_ns, rec->time_ns);

	if (record_is_momentary(rec))
		return;
	chunk->flags |= CHUNK_HAS_CONTEXT | (rec->type == RECORD_END ? CHUNK_LAST : 0);
	if (rec->type == RECORD_BEGIN || rec->type == RECORD_END)
		writer_close_chunk(writer);
}

void writer_flush(struct writer *writer)
{
	writer_close_chunk(writer);
	out_flush(writer->out);
}
