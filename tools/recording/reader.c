// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/error.h"
#include "base/hot.h"
#include "recording/delta.h"
#include "recording/shortcut.h"

#define READ_SIZE	   (1U << 18)
#define DATA_SIZE	   (sizeof(struct chunk_header) + CHUNK_SIZE_MAX + READ_SIZE)
#define DAMAGE_REPORTS_MAX 10

static size_t reader_has(const struct reader *reader)
{
	return reader->end - reader->start;
}

static void reader_skip(struct reader *reader, size_t size)
{
	reader->start += size;
	reader->offset += size;
}

static const char *reader_remedy(int error)
{
	if (error == EACCES)
		return "a recording is private, so ask its owner for a copy";
	return error == EIO ? "check its disk, or use another copy" :
			      "give a file made by 'iotracectl start -w'";
}

/* Reads at most @size more bytes, and returns as read() does. */
static ssize_t reader_read(struct reader *reader, size_t size)
{
	struct extent *extent = reader->extent;
	ssize_t got;

	while (!extent->size && extent + 1 < reader->extents + ARRAY_SIZE(reader->extents))
		reader->extent = ++extent;
	if (!extent->size)
		return 0;
	if (extent->offset != reader->position &&
	    lseek(reader->fd, (off_t)(extent->offset), SEEK_SET) < 0)
		return -1;
	got = read(reader->fd, reader->data + reader->end, min_u64(size, extent->size));
	extent->offset += got < 0 ? 0 : got;
	extent->size -= got < 0 ? 0 : got;
	reader->position = extent->offset;
	return got;
}

/* Gets @size bytes at hand, unless the file ends first. */
static int reader_fill(struct reader *reader, size_t size)
{
	if (reader_has(reader) < size && !reader->at_eof) {
		memmove(reader->data, reader->data + reader->start, reader_has(reader));
		reader->end -= reader->start;
		reader->start = 0;
	}
	while (reader_has(reader) < size && !reader->at_eof) {
		ssize_t got =
			reader_read(reader, reader->offset ? READ_SIZE : size - reader_has(reader));

		if (got < 0 && errno != EINTR)
			return fail("cannot read %s: %m; %s", reader->name, reader_remedy(errno));
		reader->end += got < 0 ? 0 : got;
		reader->at_eof = !got;
		progress_update(&reader->progress, reader->offset);
	}
	return 0;
}

static bool ring_header_is_valid(const struct ring_header *ring)
{
	if (ring->check != HEADER_CHECK(ring))
		return false;
	return !ring->start ||
	       (ring->start >= sizeof(struct file_header) + sizeof(*ring) && ring->size &&
		(ring->start | ring->size) < 1ULL << 62 && ring->oldest.at <= ring->end &&
		ring->end - ring->oldest.at <= ring->size);
}

static size_t reader_head_size(const struct reader *reader)
{
	return sizeof(reader->header) +
	       (reader->header.flags & FILE_RING ? sizeof(reader->ring) : 0);
}

/* Says which of the file's bytes are still to be read, from @offset in the order of reading. */
static void reader_map(struct reader *reader, u64 offset)
{
	const struct ring_header *ring = &reader->ring;
	struct extent *extents = reader->extents;

	extents[0] = (struct extent){ 0, ring->start ?: UINT64_MAX };
	if (ring->start) {
		u64 at = ring->oldest.at % ring->size, used = ring->end - ring->oldest.at;

		extents[1] = (struct extent){ ring->start + at, min_u64(used, ring->size - at) };
		extents[2] = (struct extent){ ring->start, used - extents[1].size };
	}
	for (size_t i = 0; i < ARRAY_SIZE(reader->extents); i++) {
		u64 passed = min_u64(offset, extents[i].size);

		extents[i].offset += passed;
		extents[i].size -= passed;
		offset -= passed;
	}
	reader->extent = extents;
}

void reader_seek(struct reader *reader, u64 offset, u32 sequence)
{
	reader_map(reader, offset);
	reader->offset = offset;
	reader->sequence = sequence;
	reader->start = reader->end = reader->chunk_left = 0;
	reader->at_eof = reader->in_cut_chunk = reader->saw_last = false;
}

void reader_rewind(struct reader *reader)
{
	reader_seek(reader, reader_head_size(reader), 0);
	shortcut_restart(reader->shortcut);
	reader->from_ns = 0;
	reader->to_ns = reader->stop_at = UINT64_MAX;
	reader->skipped = (struct skipped){ 0 };
	reader->all_names = reader->needs_forks = reader->spares_texts = reader->spares_tail =
		false;
	reader->damaged_parts = reader->unchecked = 0;
}

/* Nothing after the ring header has been read yet. */
static int reader_open_ring(struct reader *reader)
{
	const size_t head = reader_head_size(reader);
	struct ring_header *ring = &reader->ring;
	int err = reader_fill(reader, head);

	if (err)
		return err;
	if (reader_has(reader) < head)
		return fail("%s was cut short before its first record; copy or record it again",
			    reader->name);
	memcpy(ring, reader->data + sizeof(reader->header), sizeof(*ring));
	if (!ring_header_is_valid(ring))
		return fail("%s has a damaged header; copy it again, as binary", reader->name);
	reader_skip(reader, head);
	if (!ring->start)
		return 0;
	if (ring->oldest.at && !reader->size)
		return fail(
			"%s has wrapped around under --max-size, so it cannot be read from a pipe; name its file",
			reader->name);
	reader_map(reader, head);
	reader->size = ring->start + ring->end - ring->oldest.at;
	return 0;
}

static int reader_check_header(struct reader *reader)
{
	struct file_header *header = &reader->header;
	int err = reader_fill(reader, sizeof(*header));

	if (err)
		return err;
	memcpy(header, reader->data, min_u64(reader_has(reader), sizeof(*header)));
	if (memcmp(header->magic, FORMAT_MAGIC, sizeof(header->magic)) != 0)
		return fail("%s is %s; make one with 'iotracectl start -w FILE'", reader->name,
			    reader_has(reader) ? "not an iotrace recording" :
						 "empty, not a recording");
	if (reader_has(reader) < sizeof(*header))
		return fail("%s was cut short before its first record; copy or record it again",
			    reader->name);
	if (header->check != HEADER_CHECK(header) || !header->version)
		return fail("%s has a damaged header; copy it again, as binary", reader->name);
	if (header->version > FORMAT_VERSION)
		return fail(
			"%s is in format %u, from iotracectl %.16s, and this is %s, which reads up to format %u; upgrade it",
			reader->name, header->version, header->writer, IOTRACE_VERSION,
			FORMAT_VERSION);
	if (header->flags & FILE_RING)
		return reader_open_ring(reader);
	reader_skip(reader, sizeof(*header));
	return 0;
}

int reader_open(struct reader *reader, const char *path)
{
	bool is_stdin = !strcmp(path, "-");
	struct stat st;
	int err;

	*reader = (struct reader){
		.name = is_stdin ? "standard input" : path,
		.is_stdin = is_stdin,
		.to_ns = UINT64_MAX,
		.end_at = UINT64_MAX,
		.stop_at = UINT64_MAX,
		.extents[0].size = UINT64_MAX,
		.extent = reader->extents,
	};
	reader->fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	if (reader->fd < 0)
		return fail("cannot open %s: %m; %s", path, reader_remedy(errno));
	if (!fstat(reader->fd, &st) && S_ISREG(st.st_mode))
		reader->size = st.st_size;
	reader->data = malloc(DATA_SIZE + DELTA_SLACK);
	reader->unpacked = malloc(CHUNK_SIZE_MAX + DELTA_SLACK);
	reader->decoder = malloc(sizeof(*reader->decoder));
	reader->zstd = ZSTD_createDCtx();
	if (reader->data && reader->unpacked && reader->decoder && reader->zstd)
		err = reader_check_header(reader);
	else
		err = fail_memory();
	if (err)
		reader_close(reader);
	return err;
}

void reader_close(struct reader *reader)
{
	shortcut_destroy(reader->shortcut);
	ZSTD_freeDCtx(reader->zstd);
	free(reader->decoder);
	free(reader->unpacked);
	free(reader->data);
	close(reader->fd);
}

/* Returns how many of @size bytes are whole, valid records. */
static noinline size_t valid_length(const char *bytes, size_t size, bool is_cut)
{
	const char *at = bytes, *last = bytes, *end = bytes + size;

	while (end - at >= (ptrdiff_t)sizeof(struct iotrace_rec)) {
		const struct iotrace_rec *rec = (const void *)at;
		ptrdiff_t step = rec->size;

		/* A crash can leave zeroes, which may have begun inside the record before. */
		if (!record_size_is_valid(rec))
			return (is_cut ? last : at) - bytes;
		if (step > end - at || !record_is_valid(rec))
			break;
		last = at;
		at += step;
	}
	return at - bytes;
}

static void reader_report(struct reader *reader, u64 from)
{
	if (++reader->damaged_parts > DAMAGE_REPORTS_MAX || reader->quiet)
		return;
	progress_clear(&reader->progress);
	if (from == reader->offset)
		say("%s: a part is missing at byte %llu", reader->name, from);
	else
		say("%s: skipped %llu damaged bytes at byte %llu", reader->name,
		    reader->offset - from, from);
}

/* Moves to the next valid chunk header. Returns 1, 0 at the end of the file or segment, or an error. */
static int reader_seek_chunk(struct reader *reader, struct chunk_header *chunk)
{
	while (reader->offset < min_u64(reader->stop_at, reader->end_at)) {
		if (reader_has(reader) < sizeof(*chunk)) {
			int err = reader_fill(reader, sizeof(*chunk));

			if (err || reader_has(reader) < sizeof(*chunk))
				return err;
		}
		if (chunk_header_read(reader->data + reader->start, chunk))
			return 1;
		reader_skip(reader, 1);
	}
	return 0;
}

/* Takes the *@size bytes at reader->records, and puts the records that they code in their place. */
static bool reader_decode(struct reader *reader, size_t *size, bool is_cut)
{
	enum delta_end end = delta_decode(reader->decoder, reader->records, *size, size);

	reader->records = reader->decoder->records;
	/* As in valid_length(), the record before zeroes is not taken to be whole. */
	*size -= is_cut && end == DELTA_BAD && *size;
	return is_cut || end == DELTA_WHOLE;
}

/* Makes the records in @size bytes of a chunk's @data current. False if they are damaged. */
static bool reader_unpack(struct reader *reader, const struct chunk_header *chunk, const char *data,
			  size_t size)
{
	bool is_cut = size < chunk->size;

	reader->in_cut_chunk = is_cut;
	if (!is_cut && chunk->data_check != XXH3_64bits(data, size))
		return false;
	if (chunk->flags & CHUNK_INDEX)
		return true;
	reader->records = data;
	if (chunk->flags & CHUNK_ZSTD) {
		reader->compressed = true;
		if (is_cut)
			return true;
		size = ZSTD_decompressDCtx(reader->zstd, reader->unpacked, CHUNK_SIZE_MAX, data,
					   size);
		if (ZSTD_isError(size))
			return false;
		reader->records = reader->unpacked;
	}
	if ((chunk->flags & CHUNK_DELTA) && reader->header.version > 1) {
		if (!reader_decode(reader, &size, is_cut))
			return false;
	} else if ((uintptr_t)reader->records % IOTRACE_REC_ALIGN) {
		reader->records = memcpy(reader->unpacked, data, size);
	}
	if (!is_cut && (!size || size != chunk->raw_size))
		return false;
	reader->chunk_left = valid_length(reader->records, size, is_cut);
	if (is_cut || reader->chunk_left == size)
		return true;
	reader->chunk_left = 0;
	return false;
}

static bool reader_may_skip(const struct reader *reader, const struct chunk_header *chunk)
{
	return !(chunk->flags & (CHUNK_HAS_CONTEXT | CHUNK_LAST)) &&
	       (chunk->last_ns < reader->from_ns || chunk->first_ns > reader->to_ns);
}

/* Steps over a chunk of which @size bytes are there. The last good one ended at @from. */
static void reader_accept(struct reader *reader, const struct chunk_header *chunk, size_t size,
			  u64 from)
{
	if (from == reader->ring.start)
		reader->sequence = reader->ring.oldest.sequence;
	if (reader->offset != from || chunk->sequence != reader->sequence)
		reader_report(reader, from);
	reader->sequence = chunk->sequence + 1;
	reader->saw_last = chunk->flags & CHUNK_LAST;
	reader_skip(reader, sizeof(*chunk) + size);
}

/* Moves to the records of the next good chunk. Returns as reader_seek_chunk() does. */
static int reader_next_chunk(struct reader *reader)
{
	struct chunk_header chunk = { 0 };
	u64 from = reader->offset;
	int ret;

	while ((ret = reader_seek_chunk(reader, &chunk)) > 0) {
		const char *data;
		size_t size;

		if (reader->goes_on && !reader->goes_on(reader->hook_data, reader->offset)) {
			reader_seek(reader, UINT64_MAX, 0);
			reader->stop_at = UINT64_MAX;
			return 0;
		}
		ret = reader_fill(reader, sizeof(chunk) + chunk.size);
		if (ret)
			return ret;
		data = reader->data + reader->start + sizeof(chunk);
		size = min_u64(chunk.size, reader_has(reader) - sizeof(chunk));
		if (size < chunk.size && reader->is_growing)
			return 0;
		if (size == chunk.size && reader_may_skip(reader, &chunk)) {
			reader_accept(reader, &chunk, size, from);
			reader->skipped.events += chunk.events;
			reader->skipped.last_ns = max_u64(reader->skipped.last_ns, chunk.last_ns);
			from = reader->offset;
			continue;
		}
		if (reader_unpack(reader, &chunk, data, size)) {
			reader_accept(reader, &chunk, size, from);
			if (reader->chunk_left || reader->in_cut_chunk)
				return !!reader->chunk_left;
			from = reader->offset;
			continue;
		}
		reader_skip(reader, sizeof(chunk) + size);
	}
	if (!ret && reader->offset != from)
		reader_report(reader, from);
	return ret;
}

static int reader_check_tail(struct reader *reader)
{
	int err = reader_fill(reader, 1);

	if (!err && reader_has(reader) && !reader->quiet)
		say("%s: ignored what follows the end of the recording, from byte %llu",
		    reader->name, reader->offset);
	return err;
}

int reader_advance(struct reader *reader, const struct iotrace_rec **rec)
{
	int ret;

	if (reader->in_cut_chunk)
		return 0;
	if (reader->saw_last)
		return reader_check_tail(reader);
	do {
		ret = shortcut_next(reader, rec);
		if (ret)
			return ret;
		ret = reader_next_chunk(reader);
	} while (!ret && reader->stop_at != UINT64_MAX && reader->offset >= reader->stop_at &&
		 !reader->saw_last);
	return ret > 0 ? 2 : ret;
}

size_t reader_take_chunk(struct reader *reader, const struct iotrace_rec *rec)
{
	size_t size = rec->size + reader->chunk_left;

	while (reader->in_cut_chunk && reader->chunk_left)
		reader_next(reader, &rec);
	reader->chunk_left = 0;
	return size;
}
