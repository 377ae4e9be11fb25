/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a text file by lines, with the line ends and byte-order marks of any system. */
#ifndef BASE_TEXTFILE_H
#define BASE_TEXTFILE_H

#include "base/base.h"

struct textfile {
	char *text; /* with a NUL after it. The caller frees it, in either case */
	size_t size;
	size_t at;
	u32 line; /* the number of the last that was given */
};

/* @path may be "-". Returns 1 if it has more than @limit bytes, else 0 or an error. */
int textfile_read(struct textfile *file, const char *path, size_t limit);
/* Returns the next line, without its end or blanks around it, or NULL. It may hold a NUL. */
char *textfile_line(struct textfile *file, size_t *len);

/* Of the blank that @at begins with, or 0. */
size_t blank_length(const char *at);
const char *skip_blanks(const char *at);

#endif
