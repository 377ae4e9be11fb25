/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>

#include "base/base.h"

/* The thread has a small stack, and begins with every signal blocked. */
int thread_start(void *(*run)(void *data), void *data, pthread_t *thread);

/* A thread that sleeps until it is given work. The lock guards the flags, and that work. */
struct background {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	pthread_t thread;
	bool is_running, is_ending, has_news;
};

/* Its lock can be used even if it is never started. */
void background_init(struct background *background);
int background_start(struct background *background, void *(*run)(void *data), void *data);
/* Sets is_ending, and waits for the thread. */
void background_finish(struct background *background);

static inline void background_lock(struct background *background)
{
	pthread_mutex_lock(&background->lock);
}

static inline void background_unlock(struct background *background)
{
	pthread_mutex_unlock(&background->lock);
}

/* These two need the lock. A wait ends at once if there has been a wake since the last. */
void background_wake(struct background *background);
/* @timeout_ns is 0 for no limit. */
void background_wait(struct background *background, u64 timeout_ns);

#endif
