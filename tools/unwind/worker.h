/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A child process that reads DWARF for the tool. Any user can hand the tool a file, and on
 * a hostile one libdw may crash, loop, exhaust memory or open a path that the file names.
 * The child has no privileges, limited memory and limited time, and can open nothing.
 */
#ifndef UNWIND_WORKER_H
#define UNWIND_WORKER_H

#include <sys/types.h>

#include "unwind/debuginfo.h"

/* Zeroed, it starts when it is first asked. */
struct worker {
	pid_t pid;
	int socket;
};

struct images {
	u64 id;		   /* not 0, and never that of other images */
	int frames, debug; /* or -1 */
};

/* Closes an image that defeats the worker. @answer is valid, if empty, whatever happens. */
int worker_ask(struct worker *worker, struct images *images, u64 address, struct answer *answer);
void worker_stop(struct worker *worker);

#endif
