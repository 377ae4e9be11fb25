/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>

/* The thread has a small stack, and begins with every signal blocked. It must not call fail(). */
int thread_start(void *(*run)(void *data), void *data, pthread_t *thread);

#endif
