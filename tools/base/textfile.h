/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a text file of any length by lines, with the line ends and byte-order marks of any system. */
#ifndef BASE_TEXTFILE_H
#define BASE_TEXTFILE_H

#include "base/base.h"

/* A longer line is cut. */
#define TEXTFILE_LINE_MAX (1U << 20)

struct textfile {
	/* The last line that was given, without its end or the blanks there. It may hold a NUL. */
	char *line;
	size_t len;
	u32 number;

	int fd;
	char *data;
	size_t start, end; /* the bytes not yet used */
	bool at_eof;
	bool in_cut_line;
};

/* @path may be "-". A failure's text is only its cause. */
int textfile_open(struct textfile *file, const char *path);
/* It may be called again, and after a failure to open. */
void textfile_close(struct textfile *file);
/* Returns 1 with the next line, 0 at the end, or an error. */
int textfile_next(struct textfile *file);

/* Of a @file that has given no line: a copy that gives its first MiB, and is never closed. */
static inline struct textfile textfile_head(const struct textfile *file)
{
	struct textfile head = *file;

	head.at_eof = true;
	return head;
}

/* Of the blank that @at begins with, or 0. */
size_t blank_length(const char *at);
const char *skip_blanks(const char *at);

#endif
