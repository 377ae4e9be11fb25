/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A bounded queue of lines, and a thread that writes them, so that whoever makes the lines
 * need not wait for their reader. Each line is written, or else counted. Only one thread
 * may call these functions.
 */
#ifndef BASE_SPOOL_H
#define BASE_SPOOL_H

#include <sys/types.h>

#include "base/base.h"

/* As write(), but it waits even if @fd would not, and returns 0 to be called again. */
ssize_t write_some(int fd, const void *bytes, size_t size);

struct spool_options {
	int fd;
	/* As write_some(). It runs in the spool's thread, and is given whole lines. */
	ssize_t (*write)(int fd, const void *bytes, size_t size);
	size_t limit; /* in bytes */
	bool skips;   /* when it is full, new lines are left out; else spool_put() waits */
	/* The line that stands for those: the text on each side of their number. Or NULL. */
	const char *before_gap, *after_gap;
	/* Once this is true, a pipe or terminal that takes nothing for a while is given up. */
	bool (*hurried)(void);
};

struct spool_result {
	int error;	  /* an errno, or 0. It is EPIPE if the reader went away */
	u64 unwritten;	  /* lines */
	size_t half_line; /* bytes written since the last newline */
};

struct spool;

int spool_create(const struct spool_options *options, struct spool **created);
/* Waits for all to be written, or to be given up. */
struct spool_result spool_destroy(struct spool *spool);

/* Returns the errno of a write that has failed, or 0. From then on lines are only counted. */
int spool_put(struct spool *spool, const char *bytes, size_t size);
/* For the last few lines, which are then neither left out nor waited for. */
void spool_lift_limit(struct spool *spool);
/* Waits a moment at most, and returns whether no line is left in the queue. */
bool spool_settle(struct spool *spool);

#endif
