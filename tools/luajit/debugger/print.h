/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Describes a result once, for both formats. A field has a key, for JSON, and the words that go
 * before it in text. With NULL for those words it is left out of the text.
 */
#ifndef LUAJIT_DEBUGGER_PRINT_H
#define LUAJIT_DEBUGGER_PRINT_H

#include "base/json.h"

struct printer {
	struct out *out;
	bool is_json;
	struct json json;
};

/* A record is a line of JSON. Its text ends in a newline, and may hold more of them. */
void print_begin(struct printer *print, const char *type);
void print_end(struct printer *print);
/* Only in JSON; the arguments are those of json_open(). */
void print_open(struct printer *print, const char *key, char bracket);
void print_close(struct printer *print, char bracket);
/* Only in text, and only for the tool's own words. */
void print_words(struct printer *print, const char *format, ...) __printf(2, 3);

void print_number(struct printer *print, const char *key, const char *words, s64 number);
/* In text it is padded on the left, to @width. */
void print_column(struct printer *print, const char *key, const char *words, int width, s64 number);
/* JSON has no infinity or NaN, so there those are strings. */
void print_real(struct printer *print, const char *key, const char *words, double number);
/* In text, @words are all that is printed, and only if @flag is set. */
void print_flag(struct printer *print, const char *key, const char *words, bool flag);
/* In text it is cast to a pointer to @type, if that is not NULL. */
void print_address(struct printer *print, const char *key, const char *words, const char *type,
		   u64 address);
/* These escape what they print, and cut it at OUT_TEXT_MAX. */
void print_text(struct printer *print, const char *key, const char *words, const char *text);
void print_bytes(struct printer *print, const char *key, const char *words, const char *bytes,
		 size_t len);
/* A line of one of LuaJIT's listings, whose backslashes are already escapes. */
void print_listing(struct printer *print, const char *line);

#endif
