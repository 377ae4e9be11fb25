// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>

#include "base/thread.h"
#include "base/units.h"
#include "sys/errand.h"

#define ERRANDS_MAX 16
#define WAIT_NS	    NSEC_PER_SEC
/* While one is late, the next is likely to be. */
#define SHORT_WAIT_NS (50 * NSEC_PER_MSEC)

static _Atomic unsigned int running;

void *errand_create(size_t size, void (*run)(struct errand *errand),
		    void (*deinit)(struct errand *errand))
{
	struct errand *errand = calloc(1, size);

	if (!errand)
		return NULL;
	errand->run = run;
	errand->deinit = deinit;
	errand->users = 1;
	sem_init(&errand->ended, 0, 0);
	return errand;
}

void errand_drop(struct errand *errand)
{
	if (!errand || --errand->users)
		return;
	if (errand->deinit)
		errand->deinit(errand);
	free(errand);
}

static void *errand_main(void *data)
{
	struct errand *errand = data;

	errand->run(errand);
	running--;
	sem_post(&errand->ended);
	errand_drop(errand);
	return NULL;
}

bool errand_run(struct errand *errand)
{
	u64 wait_ns = running ? SHORT_WAIT_NS : WAIT_NS;
	struct timespec until = timespec_of(clock_ns(CLOCK_MONOTONIC) + wait_ns);
	pthread_t thread;

	errand->users = 2;
	if (++running > ERRANDS_MAX || thread_start(errand_main, errand, &thread)) {
		errand->users = 1;
		running--;
		return false;
	}
	pthread_detach(thread);
	do {
		errand->is_done = !sem_clockwait(&errand->ended, CLOCK_MONOTONIC, &until);
	} while (!errand->is_done && errno == EINTR);
	return errand->is_done;
}

bool errand_is_done(struct errand *errand)
{
	errand->is_done = errand->is_done || !sem_trywait(&errand->ended);
	return errand->is_done;
}

bool errand_is_running(struct errand *errand)
{
	return errand->users > 1 && !errand_is_done(errand);
}
