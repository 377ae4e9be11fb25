// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/table.h"
#include "base/units.h"
#include "elf/cursor.h"
#include "unwind/jit_file.h"

#define BLOCK_SIZE  (1U << 16)
#define DIGEST_SIZE 256
/* A jitdump file also holds the code, most of which is stepped over. */
#define MAP_SIZE_MAX  (256U << 20)
#define DUMP_SIZE_MAX (2U << 30)
/* A process that keeps rewriting its file gets at most one part in this many of the tool's time. */
#define REST_FACTOR 10
#define REST_MIN_NS (100 * NSEC_PER_MSEC)

#define DUMP_MAGIC	  0x4a695444
#define DUMP_HEADER_SIZE  40
#define DUMP_OTHER_CLOCK  (1U << 0)
#define DUMP_PREFIX_SIZE  16
#define DUMP_CODE_LOAD	  0
#define DUMP_CODE_MOVE	  1
#define DUMP_RECORD_NEEDS 2048

/* Some of the file, from its offset on. */
struct block {
	struct cursor cursor;
	u64 since_ns, now_ns;
};

static bool take_hex(struct cursor *line, u64 *value)
{
	size_t digits = 0;

	if (line->end - line->at > 2 && !memcmp(line->at, "0x", 2))
		line->at += 2;
	for (*value = 0; line->at < line->end && isxdigit(*line->at); line->at++, digits++)
		*value = *value << 4 | (isdigit(*line->at) ? *line->at - '0' : (*line->at & 7) + 9);
	return digits && digits <= 2 * sizeof(*value) && take_fixed(line, 1) == ' ';
}

/*
 * These return the size of the entry that @block begins with, or 0 if that is not all there.
 * A line is "START SIZE NAME". Any other is passed over, as a name may hold a line break.
 */
static u64 read_map_line(struct jit_file *file, const struct block *block)
{
	struct cursor line = block->cursor;
	size_t size = line.end - line.at;
	struct jit_load load = { 0 };

	line.end = memchr(line.at, '\n', size);
	if (!line.end)
		return size == BLOCK_SIZE ? size : 0;
	if (take_hex(&line, &load.start) && take_hex(&line, &load.size)) {
		load.name = (const char *)line.at;
		load.name_len = line.end - line.at;
		file->is_refused = !jit_code_add(&file->code, &load);
	}
	return line.end + 1 - block->cursor.at;
}

static u64 read_dump_header(struct jit_file *file, const struct block *block)
{
	struct cursor header = block->cursor;
	u32 magic = take_fixed(&header, 4), size;

	take_part(&header, 4); /* the version */
	size = take_fixed(&header, 4);
	take_part(&header, 20); /* the processor, padding, the PID and the time */
	file->has_times = !(take_fixed(&header, 8) & DUMP_OTHER_CLOCK);
	if (header.bad)
		return 0;
	file->is_refused = magic != DUMP_MAGIC || size < DUMP_HEADER_SIZE;
	return size;
}

static u64 read_dump_record(struct jit_file *file, const struct block *block)
{
	struct cursor rest = block->cursor, body;
	u32 kind = take_fixed(&rest, 4), size = take_fixed(&rest, 4);
	struct jit_load load = { .time_ns = take_fixed(&rest, 8) };

	file->is_refused = !rest.bad && size < DUMP_PREFIX_SIZE;
	body = take_part(&rest, min_u64(size, DUMP_RECORD_NEEDS) - DUMP_PREFIX_SIZE);
	if (rest.bad || file->offset + size > file->size)
		return 0;
	if (kind != DUMP_CODE_LOAD && kind != DUMP_CODE_MOVE)
		return size;
	take_part(&body, 16); /* the PID, the TID and the address once more */
	load.from = kind == DUMP_CODE_MOVE ? take_fixed(&body, 8) : 0;
	load.start = take_fixed(&body, 8);
	load.size = take_fixed(&body, 8);
	take_part(&body, 8); /* a serial number */
	if (kind == DUMP_CODE_LOAD && !body.bad) {
		load.name = (const char *)body.at;
		load.name_len = body.end - body.at;
	}
	/* A time in the future is by another clock. */
	if (!file->has_times || load.time_ns <= block->since_ns || load.time_ns > block->now_ns)
		load.time_ns = 0;
	file->is_refused = body.bad || !jit_code_add(&file->code, &load);
	return size;
}

/* False once there is no further whole entry. */
static bool jit_file_read_block(struct jit_file *file, enum jit_format format, int fd, u64 since_ns)
{
	u8 bytes[BLOCK_SIZE];
	u64 start = file->offset, size = 1;
	ssize_t len = pread(fd, bytes, min_u64(sizeof(bytes), file->size - start), (off_t)start);
	struct block block = { .since_ns = since_ns, .now_ns = clock_ns(CLOCK_MONOTONIC) };

	while (size && !file->is_refused && len > 0 && file->offset - start < (u64)len) {
		block.cursor = cursor_at(bytes, len, file->offset - start);
		size = format == JIT_PERF_MAP ? read_map_line(file, &block) :
		       file->offset	      ? read_dump_record(file, &block) :
						read_dump_header(file, &block);
		file->offset += size;
	}
	return file->offset > start && file->offset < file->size && !file->is_refused;
}

static u64 digest_before(int fd, u64 offset)
{
	size_t size = min_u64(offset, DIGEST_SIZE);
	u8 bytes[DIGEST_SIZE];

	return pread(fd, bytes, size, (off_t)(offset - size)) == (ssize_t)size ?
		       table_hash(bytes, size) :
		       UINT64_MAX;
}

void jit_file_read(struct jit_file *file, enum jit_format format, int fd, bool is_snapshot,
		   u64 since_ns)
{
	u64 began_ns = clock_ns(CLOCK_MONOTONIC), modified_ns, took_ns;
	struct stat status;
	bool is_same;

	if (fstat(fd, &status))
		return;
	modified_ns = status.st_mtim.tv_sec * NSEC_PER_SEC + status.st_mtim.tv_nsec;
	is_same = file->dev == status.st_dev && file->inode == status.st_ino;
	if (is_same && file->size == (u64)status.st_size && file->modified_ns == modified_ns)
		return;
	if (!is_same || is_snapshot || digest_before(fd, file->offset) != file->digest)
		jit_file_deinit(file);
	if (!file->offset && began_ns < file->rest_until_ns)
		return;
	file->dev = status.st_dev;
	file->inode = status.st_ino;
	file->size = status.st_size;
	file->modified_ns = modified_ns;
	file->is_refused |= file->size > (format == JIT_DUMP ? DUMP_SIZE_MAX : MAP_SIZE_MAX);
	while (file->offset < file->size && !file->is_refused &&
	       jit_file_read_block(file, format, fd, since_ns))
		;
	file->digest = digest_before(fd, file->offset);
	/* What was not read may have replaced any of it. */
	if (file->is_refused)
		jit_code_deinit(&file->code);
	took_ns = clock_ns(CLOCK_MONOTONIC) - began_ns;
	if (took_ns > REST_MIN_NS)
		file->rest_until_ns = began_ns + REST_FACTOR * took_ns;
}

void jit_file_deinit(struct jit_file *file)
{
	jit_code_deinit(&file->code);
	*file = (struct jit_file){ .rest_until_ns = file->rest_until_ns };
}
