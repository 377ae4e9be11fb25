/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Work that reads files, done on a thread of its own. The files may lie on the very disk that is
 * stuck, and the trace must go on to say so. These functions are for the main thread alone.
 */
#ifndef SYS_ERRAND_H
#define SYS_ERRAND_H

#include <semaphore.h>
#include <stdatomic.h>

#include "base/base.h"

/* The first member of a struct that holds all that run reads and writes. */
struct errand {
	void (*run)(struct errand *errand);    /* the text of a failure in it is lost */
	void (*deinit)(struct errand *errand); /* or NULL */

	sem_t ended;
	atomic_uint users;
	bool is_done;
};

/* Returns @size bytes that begin with an errand, and are otherwise zero. NULL for want of memory. */
void *errand_create(size_t size, void (*run)(struct errand *errand),
		    void (*deinit)(struct errand *errand));
/* Starts it, and waits a short while. False if it has not ended by then, or could not start. */
bool errand_run(struct errand *errand);
/* Whether its results can be read. */
bool errand_is_done(struct errand *errand);
/* Whether it may yet end. */
bool errand_is_running(struct errand *errand);
/* Frees it, now or when it ends. @errand may be NULL. */
void errand_drop(struct errand *errand);

#endif
