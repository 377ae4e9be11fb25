// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>

#include "base/error.h"
#include "base/thread.h"
#include "base/units.h"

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

void background_init(struct background *background)
{
	*background = (struct background){ .lock = PTHREAD_MUTEX_INITIALIZER,
					   .changed = PTHREAD_COND_INITIALIZER };
}

int background_start(struct background *background, void *(*run)(void *data), void *data)
{
	int err = thread_start(run, data, &background->thread);

	background->is_running = !err;
	return err;
}

void background_finish(struct background *background)
{
	background_lock(background);
	background->is_ending = true;
	background_wake(background);
	background_unlock(background);
	if (background->is_running)
		pthread_join(background->thread, NULL);
	background->is_running = false;
}

void background_wake(struct background *background)
{
	background->has_news = true;
	pthread_cond_signal(&background->changed);
}

void background_wait(struct background *background, u64 timeout_ns)
{
	struct timespec until =
		timespec_of(timeout_ns ? clock_ns(CLOCK_MONOTONIC) + timeout_ns : INT64_MAX);

	while (!background->has_news &&
	       !pthread_cond_clockwait(&background->changed, &background->lock, CLOCK_MONOTONIC,
				       &until))
		;
	background->has_news = false;
}
