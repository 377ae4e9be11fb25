/* SPDX-License-Identifier: GPL-2.0 */
/* One perf event that counts nothing, and is there for its records of mappings and tasks. */
#ifndef UNWIND_MMAP_EVENTS_H
#define UNWIND_MMAP_EVENTS_H

#include <linux/perf_event.h>

#include "sys/maps.h"

enum change_kind {
	CHANGE_MAP,
	CHANGE_FORK,
	CHANGE_EXEC,
	CHANGE_EXIT, /* of the first thread; others may go on */
	CHANGE_GAP,  /* changes to any process may be missing, up to until_ns */
};

/* Something that changes which code a process has. */
struct change {
	u64 time_ns;
	enum change_kind kind;
	u32 pid;
	u32 parent;
	u64 until_ns;
	struct map map; /* of CHANGE_MAP, without its mode */
};

/* @change lasts only for the call. */
typedef int (*change_fn)(void *data, const struct change *change);

/* Zeroed, it is closed. */
struct mmap_events {
	struct perf_event_mmap_page *page;
	size_t length;
	u64 read_ns; /* when the last read began */
};

/* These set errno, and no message, if false. The first follows the code of every process. */
bool mmap_events_open_cpu(struct mmap_events *events, int cpu);
/* The same with a small buffer. Returns -1, or a descriptor that any record makes readable. */
int mmap_events_open_polled(struct mmap_events *events, int cpu);
/* Follows every mapping that the calling thread makes. */
bool mmap_events_open_self(struct mmap_events *events);
void mmap_events_close(struct mmap_events *events);

/* Empties it. If it was full, a CHANGE_GAP comes last. */
int mmap_events_read(struct mmap_events *events, change_fn each, void *data);

#endif
