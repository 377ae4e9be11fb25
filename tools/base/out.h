/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Buffered output. The first failure sticks, in error, and later output is
 * dropped, so a writer checks once, when it suits.
 */
#ifndef BASE_OUT_H
#define BASE_OUT_H

#include <string.h>

#include "base/spool.h"

#define OUT_SIZE (3 << 17)
/* The longest text that out_text() and its kin take; more is cut. */
#define OUT_TEXT_MAX (1 << 15)

struct out {
	int fd;
	int error;	     /* an errno, or 0 */
	const char *name;    /* for messages */
	bool whole_lines;    /* after a failure, take a last half line back out of the file */
	size_t half_line;    /* bytes written since the last newline */
	struct spool *spool; /* or NULL */
	bool expendable;     /* it has a spool, and its failure is no reason to stop */
	bool told;	     /* of that failure */
	size_t len;
	char data[OUT_SIZE];
};

/* Standard output. main() flushes it, and reports its failure. */
struct out *out_stdout(void);

void out_init(struct out *out, int fd, const char *name);
void out_flush(struct out *out);
/* Flushes, and fails if any write has. A reader that has gone away is no failure. */
int out_finish(struct out *out);

/* From now on a thread writes its lines. @options need no fd and no write. */
int out_start_spool(struct out *out, struct spool_options options);
/* Waits for that thread, if there is one. Returns how many lines were not printed, and says so. */
u64 out_end_spool(struct out *out);

/* Returns room for @size bytes, at most OUT_SIZE. Pass the end of what was used to out_end(). */
static inline char *out_begin(struct out *out, size_t size)
{
	if (out->len + size > OUT_SIZE)
		out_flush(out);
	return out->data + out->len;
}

static inline void out_end(struct out *out, const char *end)
{
	out->len = end - out->data;
}

static inline void out_bytes(struct out *out, const void *bytes, size_t size)
{
	out_end(out, mempcpy(out_begin(out, size), bytes, size));
}

/* Only for the tool's own words: these two escape nothing. */
static inline void out_string(struct out *out, const char *string)
{
	out_bytes(out, string, strlen(string));
}

void out_printf(struct out *out, const char *format, ...) __printf(2, 3);

/* Text from anywhere, escaped for a terminal, then spaces up to @width columns. */
void out_text(struct out *out, const char *text, size_t width);
/* Likewise, but cut in the middle to at most @room columns. */
void out_fitted(struct out *out, const char *text, size_t room);

#endif
