/* SPDX-License-Identifier: GPL-2.0 */
/* Counts the I/O that was in flight before the trace, which no hook has seen, and still is. */
#ifndef CAPTURE_OLDER_H
#define CAPTURE_OLDER_H

#include "capture/resolver.h"
#include "sys/disks.h"

struct busy_disk;

/* Zero it, then set the first two. */
struct older {
	struct module *module;
	struct resolver *resolver;

	struct busy_disk *busy; /* those that may have some, and have not been reported */
	size_t nr_busy;
	u64 looked_ns, next_ns;
	u64 counted_ns; /* when the kernel's counts were last read */
};

/* Call for each traced disk, just after the trace has started. */
int older_watch(struct older *older, const struct disk *disk);
/*
 * Call often. Once the trace is @after_ns old, reports each disk's count, or says in a note what
 * cannot be known. All records from before @now_ns have been put.
 */
int older_look(struct older *older, u64 after_ns, u64 now_ns, bool last);
void older_deinit(struct older *older);

#endif
