/* SPDX-License-Identifier: GPL-2.0 */
/* The layout of a recording. docs/reference/recording-format.md is its manual. */
#ifndef RECORDING_FORMAT_H
#define RECORDING_FORMAT_H

#include <string.h>
#include <xxhash.h>
/* Where xxHash installs this, XXH3_64bits() uses wider vectors: 70 instructions less an I/O. */
#if defined(__x86_64__) && __has_include("xxh_x86dispatch.h")
#include <xxh_x86dispatch.h>
#endif

#include "event/kinds.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "recordings are little-endian");

#define FORMAT_MAGIC   "\x89iotrace"
#define FORMAT_VERSION 2

#define FILE_RING (1U << 0) /* a struct ring_header follows the header */

struct file_header {
	char magic[8];
	u32 version;
	u32 flags;
	char writer[16]; /* the release that wrote it, padded with NUL */
	u64 check;	 /* of the bytes above */
};

/* A place in a ring, counted in bytes ever written to it, and what came before that place. */
struct ring_mark {
	u64 at;
	u64 time_ns;
	u64 events;
	u64 lost;
	u32 sequence; /* of the chunk that is there */
	u32 reserved;
};

struct ring_header {
	u64 start; /* in the file; 0 until BEGIN is written */
	u64 size;
	struct ring_mark oldest;
	u64 end;   /* the place after the newest chunk */
	u32 flags; /* CHUNK_LAST, if that chunk has it */
	u32 reserved;
	u64 check; /* of the bytes above */
};

#define CHUNK_MAGIC    "\x89\x63hk"
#define CHUNK_SIZE_MAX (1U << 20)

#define CHUNK_HAS_CONTEXT (1U << 0) /* not all of it is momentary, so it cannot be skipped */
#define CHUNK_LAST	  (1U << 1)
#define CHUNK_ZSTD	  (1U << 2)
#define CHUNK_INDEX	  (1U << 3) /* see index_format.h */
#define CHUNK_DELTA	  (1U << 4) /* see delta.h; from format 2 on */

struct chunk_header {
	char magic[4];
	u32 flags;
	u32 size; /* of the data that follows */
	u32 sequence;
	u64 first_ns;
	u64 last_ns;
	u32 raw_size; /* of the records, which the data is, or unpacks and decodes to */
	u32 events;
	u64 data_check;
	u64 check; /* of the bytes above */
};

#define HEADER_CHECK(header) XXH3_64bits(header, offsetof(typeof(*(header)), check))

/* Whether a sound header is at @bytes, which has room for one and need not be aligned. */
static inline bool chunk_header_read(const char *bytes, struct chunk_header *chunk)
{
	if (memcmp(bytes, CHUNK_MAGIC, sizeof(chunk->magic)) != 0)
		return false;
	memcpy(chunk, bytes, sizeof(*chunk));
	return chunk->check == HEADER_CHECK(chunk) && chunk->size && chunk->size <= CHUNK_SIZE_MAX;
}

/* The offset of the chunk that has CHUNK_LAST and ends the @size bytes of @fd, or 0. */
u64 chunk_find_last(int fd, u64 size);

#endif
