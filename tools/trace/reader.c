// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/reader.h"
#include "util/error.h"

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

/* Gets @size bytes at hand, and aligned, unless the file ends first. */
static int reader_fill(struct reader *reader, size_t size)
{
	if ((reader_has(reader) < size && !reader->at_eof) || reader->start % IOTRACE_REC_ALIGN) {
		memmove(reader->data, reader->data + reader->start, reader_has(reader));
		reader->end -= reader->start;
		reader->start = 0;
	}
	while (reader_has(reader) < size && !reader->at_eof) {
		ssize_t got = read(reader->fd, reader->data + reader->end, READ_SIZE);

		if (got < 0 && errno != EINTR)
			return fail("cannot read %s: %m; %s", reader->name, reader_remedy(errno));
		reader->end += got < 0 ? 0 : got;
		reader->at_eof = !got;
	}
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
			"%s is in format %u, from iotracectl %.16s, and this is %s, which reads format %u; upgrade it",
			reader->name, header->version, header->writer, IOTRACE_VERSION,
			FORMAT_VERSION);
	reader_skip(reader, sizeof(*header));
	return 0;
}

int reader_open(struct reader *reader, const char *path)
{
	bool is_stdin = !strcmp(path, "-");
	int err;

	*reader = (struct reader){ .name = is_stdin ? "standard input" : path };
	reader->fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	if (reader->fd < 0)
		return fail("cannot open %s: %m; %s", path, reader_remedy(errno));
	reader->data = malloc(DATA_SIZE);
	err = reader->data ? reader_check_header(reader) : fail_memory();
	if (err)
		reader_close(reader);
	return err;
}

void reader_close(struct reader *reader)
{
	free(reader->data);
	close(reader->fd);
}

static bool chunk_header_read(const char *bytes, struct chunk_header *chunk)
{
	if (memcmp(bytes, CHUNK_MAGIC, sizeof(chunk->magic)) != 0)
		return false;
	memcpy(chunk, bytes, sizeof(*chunk));
	return chunk->check == HEADER_CHECK(chunk) && chunk->size && chunk->size <= CHUNK_SIZE_MAX;
}

/* Returns how many of @size bytes are whole, valid records. */
static size_t valid_length(const char *bytes, size_t size, bool is_cut)
{
	size_t at = 0, last = 0;

	while (size - at >= sizeof(struct iotrace_rec)) {
		const struct iotrace_rec *rec = (const void *)(bytes + at);

		/* A crash can leave zeroes, which may have begun inside the record before. */
		if (!record_size_is_valid(rec))
			return is_cut ? last : at;
		if (rec->size > size - at || !record_is_valid(rec))
			break;
		last = at;
		at += rec->size;
	}
	return at;
}

static void reader_report(struct reader *reader, u64 from)
{
	if (++reader->damaged_parts > DAMAGE_REPORTS_MAX || reader->quiet)
		return;
	if (from == reader->offset)
		say("%s: a part is missing at byte %llu", reader->name, from);
	else
		say("%s: skipped %llu damaged bytes at byte %llu", reader->name,
		    reader->offset - from, from);
}

/* Moves to the next valid chunk header. Returns 1, 0 at the end of the file, or an error. */
static int reader_seek_chunk(struct reader *reader, struct chunk_header *chunk)
{
	for (;;) {
		if (reader_has(reader) < sizeof(*chunk)) {
			int err = reader_fill(reader, sizeof(*chunk));

			if (err || reader_has(reader) < sizeof(*chunk))
				return err;
		}
		if (chunk_header_read(reader->data + reader->start, chunk))
			return 1;
		reader_skip(reader, 1);
	}
}

/* Moves to the records of the next good chunk. Returns as reader_seek_chunk() does. */
static int reader_next_chunk(struct reader *reader)
{
	struct chunk_header chunk = { 0 };
	u64 from = reader->offset;
	int ret;

	while ((ret = reader_seek_chunk(reader, &chunk)) > 0) {
		const char *records;
		size_t size;

		ret = reader_fill(reader, sizeof(chunk) + chunk.size);
		if (ret)
			return ret;
		records = reader->data + reader->start + sizeof(chunk);
		size = min_u64(chunk.size, reader_has(reader) - sizeof(chunk));
		reader->in_cut_chunk = size < chunk.size;
		reader->chunk_left = valid_length(records, size, reader->in_cut_chunk);
		if (reader->in_cut_chunk || (reader->chunk_left == size &&
					     chunk.records_check == XXH3_64bits(records, size)))
			break;
		reader->chunk_left = 0;
		reader_skip(reader, sizeof(chunk) + size);
	}
	if (ret < 0)
		return ret;
	if (reader->offset != from || (reader->chunk_left && chunk.sequence != reader->sequence))
		reader_report(reader, from);
	if (!reader->chunk_left)
		return 0;
	reader->sequence = chunk.sequence + 1;
	reader->saw_last = chunk.flags & CHUNK_LAST;
	reader_skip(reader, sizeof(chunk));
	return 1;
}

static int reader_check_tail(struct reader *reader)
{
	int err = reader_fill(reader, 1);

	if (!err && reader_has(reader) && !reader->quiet)
		say("%s: ignored what follows the end of the recording, from byte %llu",
		    reader->name, reader->offset);
	return err;
}

int reader_next(struct reader *reader, const struct iotrace_rec **rec)
{
	if (!reader->chunk_left) {
		int ret;

		if (reader->in_cut_chunk)
			return 0;
		ret = reader->saw_last ? reader_check_tail(reader) : reader_next_chunk(reader);
		if (ret <= 0)
			return ret;
	}
	*rec = (const void *)(reader->data + reader->start);
	reader->chunk_left -= (*rec)->size;
	reader->unchecked += reader->in_cut_chunk;
	reader_skip(reader, (*rec)->size);
	return 1;
}

static enum recording_state recording_tail_state(int fd, off_t size)
{
	struct chunk_header chunk;
	char tail[1024];
	ssize_t len = pread(fd, tail, sizeof(tail), size - (off_t)min_u64(size, sizeof(tail)));

	for (ssize_t at = len - (ssize_t)sizeof(chunk); at >= 0; at--)
		if (chunk_header_read(tail + at, &chunk) && (chunk.flags & CHUNK_LAST) &&
		    at + sizeof(chunk) + chunk.size == (size_t)len)
			return RECORDING_ENDED;
	return RECORDING_CUT;
}

enum recording_state recording_state(const char *path)
{
	enum recording_state state = RECORDING_NONE;
	char magic[sizeof(FORMAT_MAGIC) - 1];
	struct stat st;
	int fd;

	if (stat(path, &st) || !S_ISREG(st.st_mode))
		return state;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return state;
	if (read(fd, magic, sizeof(magic)) == sizeof(magic) &&
	    !memcmp(magic, FORMAT_MAGIC, sizeof(magic)))
		state = recording_tail_state(fd, st.st_size);
	close(fd);
	return state;
}
