/* SPDX-License-Identifier: GPL-2.0 */
/* UTF-8, and the columns that it takes on a terminal. The locale plays no part. */
#ifndef BASE_UTF8_H
#define BASE_UTF8_H

#include "base/base.h"

bool utf8_is_valid(const char *text, size_t len);
/* Where to cut @text, which is longer than @len bytes, so that no character is split. */
size_t utf8_boundary(const char *text, size_t len);

/*
 * These two take the text from @start to @end, as escape_text() leaves it. A Chinese character
 * or an emoji takes two columns, and a combining mark none.
 */
size_t utf8_width(const char *start, const char *end);
/* Puts "..." for as much of its middle as it is wider than @room. Returns its new end. */
char *utf8_shorten(char *start, char *end, size_t room);

#endif
