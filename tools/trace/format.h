/* SPDX-License-Identifier: GPL-2.0 */
/* The layout of a recording. docs/recording-format.md is its manual. */
#ifndef TRACE_FORMAT_H
#define TRACE_FORMAT_H

#include <xxhash.h>

#include "trace/record.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "recordings are little-endian");

#define FORMAT_MAGIC   "\x89iotrace"
#define FORMAT_VERSION 1

struct file_header {
	char magic[8];
	u32 version;
	u32 reserved;
	char writer[16]; /* the release that wrote it, padded with NUL */
	u64 check;	 /* of the bytes above */
};

#define CHUNK_MAGIC    "\x89\x63hk"
#define CHUNK_SIZE_MAX (1U << 20)

#define CHUNK_HAS_CONTEXT (1U << 0) /* not all of it is momentary, so it cannot be skipped */
#define CHUNK_LAST	  (1U << 1)

struct chunk_header {
	char magic[4];
	u32 flags;
	u32 size; /* of the records that follow */
	u32 sequence;
	u64 first_ns;
	u64 last_ns;
	u64 records_check;
	u64 check; /* of the bytes above */
};

#define HEADER_CHECK(header) XXH3_64bits(header, offsetof(typeof(*(header)), check))

#endif
