/* SPDX-License-Identifier: GPL-2.0 */
/* Whole copies, in memory, of files that may be gone by the time a stack needs them. */
#ifndef UNWIND_COPIES_H
#define UNWIND_COPIES_H

#include <pthread.h>
#include <sys/stat.h>

#include "unwind/address_space.h"

struct copy;

/* One thread adds and drops them, and any may open one. */
struct copies {
	pthread_mutex_t lock; /* guards changes to the table and its items; never held across I/O */
	struct copy *table;   /* the one that was mapped longest ago first */
	u64 bytes;
};

void copies_init(struct copies *copies);
void copies_deinit(struct copies *copies);

/*
 * Copies @fd, which @pid has mapped and which had @status at @seen_ns, unless there is a copy of
 * that version. With @pid 0 any number of processes have, and it is kept for as long as there is
 * room. @self is the calling thread's.
 */
void copies_add(struct copies *copies, struct mmap_events *self, int fd, const struct stat *status,
		u64 seen_ns, u32 pid);
/* Drops those whose process had already gone at the last call. */
void copies_expire(struct copies *copies);

/* Returns a descriptor of what @origin mapped, or -1. @status is that of the file itself. */
int copies_open(struct copies *copies, const struct origin *origin, struct stat *status);

#endif
