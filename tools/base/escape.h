/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps text from traced programs and users as text. Each function writes at most
 * ESCAPE_GROWTH bytes for each of @len, plus ESCAPE_EXTRA, and returns its end.
 */
#ifndef BASE_ESCAPE_H
#define BASE_ESCAPE_H

#include "base/base.h"

#define ESCAPE_GROWTH 6
#define ESCAPE_EXTRA  3

/* Controls, invisible reordering marks and bad UTF-8 become \xNN; a backslash is doubled. */
char *escape_text(char *to, const char *text, size_t len);

#define ESCAPE_FIT_MAX (1 << 14)

/*
 * As escape_text(), but for a reader with a fixed buffer: into at most @size bytes with a NUL.
 * @size is 4 to ESCAPE_FIT_MAX. What is cut ends in "...". Returns the length.
 */
size_t escape_fit(char *to, size_t size, const char *text);

/* A JSON string, with its quotes. Bad UTF-8 becomes U+FFFD. */
char *escape_json(char *to, const char *text, size_t len);

/* A CSV cell: as for a terminal, quoted if need be, and with ' before a formula. */
char *escape_csv(char *to, const char *text, size_t len);

#endif
