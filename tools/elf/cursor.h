/* SPDX-License-Identifier: GPL-2.0 */
/* Takes numbers from bytes that are not trusted. What is not there is 0, and sets bad. */
#ifndef ELF_CURSOR_H
#define ELF_CURSOR_H

#include <stddef.h>
#include <string.h>

#include "base/base.h"

struct cursor {
	const u8 *at, *end;
	u64 bias; /* added to a pointer, gives its address in the file */
	bool bad;
};

/* Begins @offset into the @size bytes at @bytes. */
static inline struct cursor cursor_at(const void *bytes, size_t size, u64 offset)
{
	if (!bytes || offset > size)
		return (struct cursor){ .bad = true };
	return (struct cursor){ (const u8 *)bytes + offset, (const u8 *)bytes + size, 0, false };
}

/* @size is at most 8. */
static inline u64 take_fixed(struct cursor *cursor, size_t size)
{
	u64 value = 0;

	if (!cursor->at || cursor->end - cursor->at < (ptrdiff_t)size) {
		cursor->bad = true;
		return 0;
	}
	memcpy(&value, cursor->at, size);
	cursor->at += size;
	return value;
}

static inline u64 take_leb(struct cursor *cursor)
{
	u64 value = 0;

	for (int shift = 0; shift < 64; shift += 7) {
		u64 byte = take_fixed(cursor, 1);

		value |= (byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	cursor->bad = true;
	return 0;
}

/* The result is in two's complement. */
static inline u64 take_signed_leb(struct cursor *cursor)
{
	const u8 *start = cursor->at;
	u64 value = take_leb(cursor), bits = 7 * (cursor->at - start);

	return bits && bits < 64 && value >> (bits - 1) ? value - (1ULL << bits) : value;
}

/* Passes over @size bytes, and gives a cursor for them alone. */
static inline struct cursor take_part(struct cursor *cursor, u64 size)
{
	struct cursor part = *cursor;

	if (!cursor->at || size > (u64)(cursor->end - cursor->at)) {
		cursor->bad = true;
		return (struct cursor){ .bad = true };
	}
	cursor->at += size;
	part.end = cursor->at;
	return part;
}

static inline void skip_block(struct cursor *cursor)
{
	take_part(cursor, take_leb(cursor));
}

#endif
