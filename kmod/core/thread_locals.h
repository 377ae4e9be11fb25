/* SPDX-License-Identifier: GPL-2.0 */
/* Searches what glibc or musl keeps for the current thread alone. In a reader's context. */
#ifndef IOTRACE_CORE_THREAD_LOCALS_H
#define IOTRACE_CORE_THREAD_LOCALS_H

#include "core/reader.h"

/*
 * Offers @is_wanted the pointers that were given to pthread_setspecific(), and then those among the
 * first thread-local variables of each library, until it takes one. Returns whether it did.
 *
 * A task that only borrows another's @thread_pointer, as the child of vfork() does, has none.
 */
bool iotrace_thread_locals_find(struct iotrace_reader *reader, u64 thread_pointer,
				bool (*is_wanted)(void *data, u64 pointer), void *data);

#endif
