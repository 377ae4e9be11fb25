/* SPDX-License-Identifier: GPL-2.0 */
/* Asks a worker, which keeps the latest files open in libdw, about an address. */
#ifndef UNWIND_QUESTION_H
#define UNWIND_QUESTION_H

#include "elf/worker.h"
#include "unwind/debuginfo.h"

struct images {
	u64 id;		      /* not 0, and never that of other images */
	int fds[IMAGE_KINDS]; /* or -1 */
};

/* Closes those of the kind @first and of all later kinds. */
void images_close(int *fds, int first);

/*
 * Starts @worker if it is not running, and closes an image that defeats it. @answer is valid,
 * if empty, whatever happens.
 */
int worker_ask(struct worker *worker, struct images *images, u64 address, struct answer *answer);

#endif
