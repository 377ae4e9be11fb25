// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <utf8proc.h>

#include "base/escape.h"
#include "base/utf8.h"

static const char hex[] = "0123456789abcdef";

/* Returns the length of the character at @at, or 0 if it is not well-formed UTF-8. */
static size_t utf8_decode(const u8 *at, size_t left, u32 *code)
{
	ssize_t size = utf8proc_iterate(at, (ssize_t)left, (utf8proc_int32_t *)code);

	return size < 0 ? 0 : size;
}

/* Controls, line separators, and the marks that reorder what a terminal shows. */
static bool is_unsafe(u32 code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x61c || code == 0x200e ||
	       code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

static bool is_plain(u8 byte)
{
	return byte >= ' ' && byte < 0x7f && byte != '\\' && byte != '"';
}

static char *escape_bytes(char *to, const char *text, size_t len, bool double_quotes)
{
	const u8 *at = (const u8 *)text, *end = at + len;

	while (at < end) {
		size_t size;
		u32 code;

		if (is_plain(*at)) {
			*to++ = (char)*at++;
			continue;
		}
		size = utf8_decode(at, end - at, &code);
		if (!size || is_unsafe(code)) {
			/* The rest of an unsafe character then fails to decode, and follows. */
			*to++ = '\\';
			*to++ = 'x';
			*to++ = hex[*at >> 4];
			*to++ = hex[*at++ & 15];
			continue;
		}
		if (code == '\\' || (code == '"' && double_quotes))
			*to++ = (char)code;
		to = mempcpy(to, at, size);
		at += size;
	}
	return to;
}

char *escape_text(char *to, const char *text, size_t len)
{
	return escape_bytes(to, text, len, false);
}

size_t escape_fit(char *to, size_t size, const char *text)
{
	static char escaped[(ESCAPE_FIT_MAX + 4) * ESCAPE_GROWTH];
	size_t len = escape_text(escaped, text, strnlen(text, size + 4)) - escaped;

	if (len >= size) {
		len = utf8_boundary(escaped, size - 4);
		memset(escaped + len, '.', 3);
		len += 3;
	}
	memcpy(to, escaped, len);
	to[len] = '\0';
	return len;
}

char *escape_json(char *to, const char *text, size_t len)
{
	const u8 *at = (const u8 *)text, *end = at + len;

	*to++ = '"';
	while (at < end) {
		size_t size;
		u32 code;
		int shift;

		if (is_plain(*at)) {
			*to++ = (char)*at++;
			continue;
		}
		size = utf8_decode(at, end - at, &code);
		if (!size || is_unsafe(code)) {
			*to++ = '\\';
			*to++ = 'u';
			for (shift = 12; shift >= 0; shift -= 4)
				*to++ = hex[((size ? code : 0xfffd) >> shift) & 15];
			at += size ?: 1;
			continue;
		}
		if (size == 1)
			*to++ = '\\';
		to = mempcpy(to, at, size);
		at += size;
	}
	*to++ = '"';
	return to;
}

char *escape_csv(char *to, const char *text, size_t len)
{
	bool quote = false;
	size_t i;

	/* Some spreadsheets split at semicolons, and some skip spaces before a formula. */
	for (i = 0; i < len; i++)
		quote |= text[i] == ',' || text[i] == '"' || text[i] == ';';
	for (i = 0; i < len && text[i] == ' '; i++)
		;
	if (quote)
		*to++ = '"';
	if (i < len && (text[i] == '=' || text[i] == '+' || text[i] == '-' || text[i] == '@'))
		*to++ = '\'';
	to = escape_bytes(to, text, len, true);
	if (quote)
		*to++ = '"';
	return to;
}
