// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <zstd.h>

#include "base/error.h"
#include "base/hot.h"
#include "recording/chunk_ring.h"
#include "recording/delta.h"
#include "recording/indexer.h"
#include "recording/redact.h"
#include "recording/writer.h"

/* The fastest of the ordinary levels: a live trace loses events if it falls behind. */
#define ZSTD_LEVEL 1

#define DATA_ROOM (DELTA_BOUND(RECORD_SIZE_MAX) + DELTA_SLACK)

_Static_assert(WRITER_DATA_SIZE + DELTA_SLACK <= DATA_ROOM, "a full chunk must fit");
_Static_assert(sizeof(struct chunk_header) + 2 * DATA_ROOM <= OUT_SIZE, "and its packed copy");

struct shaping {
	struct writer_options options;
	bool begun;
	struct redactor redactor;
	struct name_reemit reemit;
	struct ring ring; /* from BEGIN on */
};

/* Data that would not shrink stays as it is. */
static void writer_compress(struct writer *writer)
{
	struct chunk_header *chunk = &writer->chunk;
	size_t size;

	writer->zstd = writer->zstd ?: ZSTD_createCCtx();
	if (!writer->zstd)
		return;
	size = ZSTD_compressCCtx(writer->zstd, writer->end, chunk->size - 1, writer->data,
				 chunk->size, ZSTD_LEVEL);
	if (ZSTD_isError(size))
		return;
	memcpy(writer->data, writer->end, size);
	chunk->size = size;
	chunk->flags |= CHUNK_ZSTD;
	writer->has_packed |= !(chunk->flags & CHUNK_INDEX);
}

/* If it is to be @packed, there is room for that after its data. */
static void writer_open_chunk(struct writer *writer, u32 flags, bool packed)
{
	size_t room = sizeof(writer->chunk) + DATA_ROOM * (packed ? 2 : 1);

	writer->data = out_begin(writer->recorder.out, room) + sizeof(writer->chunk);
	writer->end = writer->data;
	writer->chunk.flags = flags;
}

static void writer_seal_chunk(struct writer *writer, bool packed)
{
	struct shaping *shaping = writer->shaping;
	struct chunk_header *chunk = &writer->chunk;

	chunk->size = writer->end - writer->data;
	if (packed)
		writer_compress(writer);
	memcpy(chunk->magic, CHUNK_MAGIC, sizeof(chunk->magic));
	chunk->data_check = XXH3_64bits(writer->data, chunk->size);
	chunk->check = HEADER_CHECK(chunk);
	memcpy(writer->data - sizeof(*chunk), chunk, sizeof(*chunk));
	if (shaping && shaping->ring.out)
		ring_append(&shaping->ring, chunk, writer->data - sizeof(*chunk), writer->lost);
	else
		out_end(writer->recorder.out, writer->data + chunk->size);
	writer->offset += sizeof(*chunk) + chunk->size;
	*chunk = (struct chunk_header){ .sequence = chunk->sequence + 1 };
	writer->lost = 0;
	writer->plain_limit = 0;
}

static bool writer_packs(const struct writer *writer)
{
	return writer->shaping && writer->shaping->options.compress;
}

static void writer_close_chunk(struct writer *writer)
{
	if (!writer->chunk.raw_size)
		return;
	writer_seal_chunk(writer, writer_packs(writer));
	if (writer->indexer)
		indexer_end_chunk(writer->indexer, writer->offset, writer->chunk.sequence);
}

void writer_put_index(struct writer *writer, u32 part, const void *bytes, size_t size)
{
	struct record_index head = { .part = part, .size = size };

	head.rec = RECORD_HEADER(RECORD_INDEX, head, 0);
	head.rec.size += size;
	writer_open_chunk(writer, CHUNK_INDEX, true);
	writer->end = mempcpy(mempcpy(writer->data, &head, sizeof(head)), bytes, size);
	writer->chunk.raw_size = head.rec.size;
	writer_seal_chunk(writer, part != PART_ROOT);
}

static void writer_finish_index(struct writer *writer, const struct iotrace_rec *end)
{
	indexer_finish(writer->indexer, end, writer->has_packed ? ROOT_COMPRESSED : 0);
	indexer_destroy(writer->indexer);
	writer->indexer = NULL;
}

/* The chunk has been begun, and has room. */
static __always_inline void writer_add(struct writer *writer, const struct iotrace_rec *rec,
				       bool is_event)
{
	struct chunk_header *chunk = &writer->chunk;
	u64 time_ns = rec->time_ns;

	chunk->raw_size += rec->size;
	chunk->events += is_event;
	chunk->first_ns = min_u64(chunk->first_ns, time_ns);
	chunk->last_ns = max_u64(chunk->last_ns, time_ns);
	writer->end = delta_encode(writer->encoder, rec, writer->end);
	if (writer->indexer)
		indexer_put_record(writer->indexer, rec);
}

/* The bytes of records that the chunk, which has been begun, is sure to have room for. */
static size_t writer_room(const struct writer *writer)
{
	size_t used = min_u64(writer->end - writer->data, WRITER_DATA_SIZE);

	return min_u64((WRITER_DATA_SIZE - used) / DELTA_BOUND(1),
		       WRITER_RECORDS_SIZE - writer->chunk.raw_size);
}

static void writer_append(void *data, const struct iotrace_rec *rec)
{
	struct writer *writer = data;
	struct chunk_header *chunk = &writer->chunk;
	enum record_class class = kind_class(record_kind(rec));

	/* END has a chunk to itself, so the totals outlive damage to the last events. */
	if (chunk->raw_size && (rec->size > writer_room(writer) || rec->type == RECORD_END))
		writer_close_chunk(writer);
	if (rec->type == RECORD_END && writer->indexer)
		writer_finish_index(writer, rec);
	if (!chunk->raw_size) {
		writer_open_chunk(writer, CHUNK_DELTA, writer_packs(writer));
		delta_begin_chunk(writer->encoder);
		chunk->first_ns = rec->time_ns;
	}
	writer_add(writer, rec, class == CLASS_EVENT);
	writer->plain_limit = writer->shaping ? 0 : chunk->raw_size + writer_room(writer);

	if (class <= CLASS_MOMENTARY)
		return;
	if (rec->type == RECORD_LOST)
		writer->lost += ((const struct record_lost *)rec)->count;
	chunk->flags |= CHUNK_HAS_CONTEXT | (rec->type == RECORD_END ? CHUNK_LAST : 0);
	if (rec->type == RECORD_BEGIN || rec->type == RECORD_END)
		writer_close_chunk(writer);
}

/* Returns whether @rec is to be written now. */
static bool writer_prepare(struct writer *writer, const struct iotrace_rec *rec)
{
	struct shaping *shaping = writer->shaping;
	int held = reemit_hold(&shaping->reemit, rec);

	if (held < 0 && !writer->recorder.out->error)
		writer->recorder.out->error = ENOMEM;
	if (held)
		return false;
	if (shaping->ring.out && ring_wants_segment(&shaping->ring)) {
		writer_close_chunk(writer);
		ring_begin_segment(&shaping->ring, rec->time_ns);
		reemit_restart(&shaping->reemit);
	}
	reemit_prepare(&shaping->reemit, rec);
	return true;
}

static void writer_put_shaped(struct writer *writer, const struct iotrace_rec *rec)
{
	struct shaping *shaping = writer->shaping;
	const struct writer_options *options = &shaping->options;

	if (options->redact)
		rec = redact(&shaping->redactor, rec);
	if (!rec || (options->sparing && shaping->begun && !writer_prepare(writer, rec)))
		return;
	writer_append(writer, rec);
	if (rec->type != RECORD_BEGIN || shaping->begun)
		return;
	shaping->begun = true;
	if (options->max_size)
		ring_init(&shaping->ring, writer->recorder.out, options->max_size,
			  writer->chunk.sequence);
}

noinline void writer_put(struct writer *writer, const struct iotrace_rec *rec)
{
	if (writer->shaping)
		writer_put_shaped(writer, rec);
	else
		writer_append(writer, rec);
}

void writer_put_gap(struct writer *writer)
{
	writer_close_chunk(writer);
	writer->chunk.sequence++;
}

void writer_flush(struct writer *writer)
{
	writer_close_chunk(writer);
	out_flush(writer->recorder.out);
}

u64 writer_position(const struct writer *writer)
{
	return writer->shaping->ring.header.start + writer->shaping->ring.next.at;
}

void writer_prune_processes(struct writer *writer)
{
	process_tree_prune(&writer->shaping->reemit.tree);
}

const struct ring_mark *writer_dropped(const struct writer *writer)
{
	const struct ring_mark *oldest = writer->shaping ? &writer->shaping->ring.header.oldest :
							   NULL;

	return oldest && oldest->at ? oldest : NULL;
}

/* Nearly every record is a momentary one, for a plain recording's chunk that has room. */
static void recorder_put(struct recorder *recorder, const struct iotrace_rec *rec,
			 enum record_class class)
{
	struct writer *writer = writer_of(recorder);

	if (likely(class <= CLASS_MOMENTARY &&
		   writer->chunk.raw_size + rec->size <= writer->plain_limit))
		writer_add(writer, rec, class == CLASS_EVENT);
	else
		writer_put(writer, rec);
}

static void recorder_flush(struct recorder *recorder)
{
	writer_flush(writer_of(recorder));
}

static int writer_start(struct writer *writer, struct out *out, u32 flags)
{
	struct file_header header = {
		.version = FORMAT_VERSION,
		.flags = flags,
		.writer = IOTRACE_VERSION,
	};
	struct ring_header ring = { 0 };

	memcpy(header.magic, FORMAT_MAGIC, sizeof(header.magic));
	header.check = HEADER_CHECK(&header);
	ring.check = HEADER_CHECK(&ring);
	*writer = (struct writer){ .recorder = { recorder_put, recorder_flush, out },
				   .offset = sizeof(header) };
	out_bytes(out, &header, sizeof(header));
	if (flags & FILE_RING)
		out_bytes(out, &ring, sizeof(ring));
	writer->encoder = calloc(1, sizeof(*writer->encoder));
	return writer->encoder ? 0 : fail_memory();
}

int writer_init(struct writer *writer, struct out *out)
{
	return writer_start(writer, out, 0);
}

int writer_init_with(struct writer *writer, struct out *out, const struct writer_options *options)
{
	int err = writer_start(writer, out, options->max_size ? FILE_RING : 0);
	struct shaping *shaping;

	if (err)
		return err;
	if (!options->max_size) {
		writer->indexer = indexer_create(writer, writer, writer->offset);
		if (!writer->indexer)
			return fail_memory();
	}
	if (!options->compress && !options->redact && !options->sparing && !options->max_size)
		return 0;
	shaping = calloc(1, sizeof(*shaping));
	if (!shaping)
		return fail_memory();
	writer->shaping = shaping;
	shaping->options = *options;
	/* --redact cannot tell a path in a container from other NAMEs, so it leaves it unused. */
	shaping->options.sparing |= options->max_size || options->redact;
	shaping->reemit = (struct name_reemit){ .put = writer_append, .data = writer };
	reemit_restart(&shaping->reemit);
	writer->zstd = options->compress ? ZSTD_createCCtx() : NULL;
	if (options->compress && !writer->zstd)
		return fail_memory();
	return options->redact ? redactor_init(&shaping->redactor) : 0;
}

void writer_deinit(struct writer *writer)
{
	struct shaping *shaping = writer->shaping;

	indexer_destroy(writer->indexer);
	ZSTD_freeCCtx(writer->zstd);
	free(writer->encoder);
	writer->indexer = NULL;
	writer->zstd = NULL;
	writer->encoder = NULL;
	if (!shaping)
		return;
	reemit_deinit(&shaping->reemit);
	free(shaping);
	writer->shaping = NULL;
}
