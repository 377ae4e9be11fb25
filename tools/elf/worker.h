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

struct elf_file;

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

#define WORKER_REQUEST_MAX 4096

/* Gives a file, which is then closed, or NULL. @request is not to be trusted. */
typedef struct elf_file *(*worker_open_fn)(const void *input, void *request);
/* As worker_run(), for a job that may call worker_request_file(). */
int worker_run_with_files(const char *name, worker_job_fn run, worker_open_fn open,
			  const void *input, size_t size, void **result);
/* In that job: a descriptor, which the caller closes, or -1. @size is over 1. */
int worker_request_file(const void *request, size_t size);

#endif
