/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the buffers from filling while their reader is held up, as by the debug data of a file that
 * it has not met before. A thread then moves what is in them into memory, from where the reader
 * gets it first. A reader that is merely too slow gets no such help. Zeroed, it only passes reads on.
 */
#ifndef KERNEL_OVERFLOW_H
#define KERNEL_OVERFLOW_H

#include <sys/types.h>

#include "base/thread.h"

#define OVERFLOW_MAX (256U << 20)

struct overflow_block;
struct overflow_queue;

/* The background's lock guards all of it, and each read of a buffer. */
struct overflow {
	struct background background;
	struct overflow_queue *queues;
	size_t count;
	size_t bytes;
	struct overflow_block *spares;
	size_t nr_spares;
	bool is_busy;  /* the reader is at work */
	bool has_read; /* since the thread last looked */
};

/* Takes over the next buffer, unless it fails. Reading @fd must never block. */
int overflow_add(struct overflow *overflow, int fd);
int overflow_start(struct overflow *overflow);
void overflow_deinit(struct overflow *overflow);

/* Says that the reader begins a round of its work, or has ended one. */
void overflow_set_busy(struct overflow *overflow, bool is_busy);
/* As read() on the buffer @number. */
ssize_t overflow_read(struct overflow *overflow, size_t number, void *to, size_t size);

#endif
