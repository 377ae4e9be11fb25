/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/base.h"

/* A list of strings that it owns. Zeroed, it is empty. */
struct strings {
	char **items;
	size_t count;
};

int strings_add(struct strings *list, const char *format, ...) __printf(2, 3);
bool strings_has(const struct strings *list, const char *text);
void strings_deinit(struct strings *list);

/* For a message: "a, b, c", cut short if long, or "none". Valid until the next call. */
const char *strings_summary(const struct strings *list);

/* Calls @each on every part between commas, until one fails. */
int split_commas(const char *text, int (*each)(void *data, const char *part), void *data);

/* Whether @typed looks like a slip for @known. */
bool is_near(const char *typed, const char *known);

/* Reads the first line of a small file, without its trailing spaces. Sets errno if false. */
bool read_line(char *line, size_t size, const char *path_format, ...) __printf(3, 4);

#endif
