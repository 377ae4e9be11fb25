// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <utf8proc.h>

#include "base/utf8.h"

#define DOTS 3

bool utf8_is_valid(const char *text, size_t len)
{
	return utf8proc_decompose((const u8 *)text, (ssize_t)len, NULL, 0, 0) >= 0;
}

size_t utf8_boundary(const char *text, size_t len)
{
	while (len && (text[len] & 0xc0) == 0x80)
		len--;
	return len;
}

/* Moves *@at past a character, and returns its width. A stray byte is taken for one column. */
static size_t take_character(const char **at, const char *end)
{
	utf8proc_int32_t code;
	ssize_t size = (u8)(**at) < 0x80 ? 0 : utf8proc_iterate((const u8 *)*at, end - *at, &code);

	*at += size > 0 ? size : 1;
	return size > 0 ? utf8proc_charwidth(code) : 1;
}

size_t utf8_width(const char *start, const char *end)
{
	size_t width = 0;

	while (start < end)
		width += take_character(&start, end);
	return width;
}

/* The bytes of the longest beginning that fits in @room, with the marks on its last character. */
static size_t fitting_length(const char *start, const char *end, size_t room)
{
	const char *at = start, *next = start;

	for (size_t width = 0; at < end; at = next) {
		width += take_character(&next, end);
		if (width > room)
			break;
	}
	return at - start;
}

/* The end of a path or a stack says more than its beginning, so it gets two thirds. */
char *utf8_shorten(char *start, char *end, size_t room)
{
	size_t width = utf8_width(start, end), dots = min_u64(room, DOTS);
	char *head_end, *tail;
	size_t spare;

	if (width <= room)
		return end;
	head_end = start + fitting_length(start, end, (room - dots) / 3);
	spare = width - (room - dots - utf8_width(start, head_end));
	tail = start + fitting_length(start, end, spare);
	/* A wide character that lies across the cut goes too. */
	if (utf8_width(start, tail) < spare)
		tail += fitting_length(tail, end, 2);
	/* More than @dots columns go, and no column takes less than a byte. */
	memset(head_end, '.', dots);
	return (char *)memmove(head_end + dots, tail, end - tail) + (end - tail);
}
