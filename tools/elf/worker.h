/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A child process that parses debug data for the tool. Any user can hand the tool a file, and
 * on a hostile one libdw may crash, loop, exhaust memory or open a path that the file names.
 * The child has no capabilities, limited memory and limited time, and can open nothing. It
 * runs as the user who runs the tool or, in place of root, as nobody. Root without CAP_SETUID
 * and CAP_SETGID cannot arrange that, and its child remains user 0.
 *
 * What comes from a worker is trusted no more than the file is.
 */
#ifndef ELF_WORKER_H
#define ELF_WORKER_H

#include <sys/types.h>

#include "base/base.h"

/* The child's end of the socket, and its only descriptor. */
#define WORKER_SOCKET 0

/* Zeroed, it is not running. */
struct worker {
	pid_t pid;
	int socket;
};

/* The child calls @serve, and has a copy of the tool's memory as it is now. */
int worker_start(struct worker *worker, void (*serve)(void *data), void *data);
/* Waits until it has sent a message or ended. False if it takes too long. */
bool worker_wait(const struct worker *worker);
void worker_stop(struct worker *worker);

/* In the child: whether a few descriptors may be made, as to receive them. At first none may. */
void worker_allow_descriptors(bool allow);

/*
 * Has a new worker call @run, which fills in @size bytes that begin as zeros. Pages that it
 * leaves alone cost nothing. The caller ends *@result with munmap(), unless this fails.
 * @name is that of the file, for the message.
 */
typedef void (*worker_job_fn)(const void *input, void *result);
int worker_run(const char *name, worker_job_fn run, const void *input, size_t size, void **result);

#endif
