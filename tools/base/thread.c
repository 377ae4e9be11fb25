// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>

#include "base/error.h"
#include "base/thread.h"

/* Too small to be given a huge page. */
#define STACK_SIZE (256U << 10)

int thread_start(void *(*run)(void *data), void *data, pthread_t *thread)
{
	sigset_t all, before;
	pthread_attr_t attr;
	int error;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_SIZE);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	error = pthread_create(thread, &attr, run, data);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attr);
	errno = error;
	return error ? fail("cannot start a thread: %m; raise the limit on processes") : 0;
}
