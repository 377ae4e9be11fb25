/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the parts of the Chrome export share. An arrow can end only on a slice of a thread, so
 * each disk poses as a process, with as many threads, the lanes, as keep its I/Os from overlapping.
 */
#ifndef OUTPUT_EXPORT_CHROME_H
#define OUTPUT_EXPORT_CHROME_H

#include "base/sorter.h"
#include "output/export/export.h"
#include "output/export/lanes.h"

#define CHROME_LANES_MAX 1024

struct chrome_disk {
	u64 key; /* a device's number and its name can both pass to another */
	u32 pid;
	bool has_waits; /* its main thread, on which their arrows land, has been named */
	struct lanes lanes;
	UT_hash_handle hh;
};

struct submitter;

struct chrome {
	struct exporter exporter;
	u64 origin_ns; /* times count from this */
	struct chrome_disk *disks, *last_disk;
	struct submitter *submitters; /* the open slices that an arrow is to leave */
	struct sorter early_notes;    /* on threads whose process was not known yet */
	u64 last_id;
	bool has_events;
};

struct place {
	u32 pid, tid;
	u64 time_ns;
};

/* Both leave the event open. What is from before the origin is put at the origin. */
struct json chrome_event(struct chrome *chrome, const char *phase, const char *category,
			 const char *name, struct place place);
struct json chrome_slice(struct chrome *chrome, const char *category, const char *name,
			 struct place place, u64 end_ns);

#define ARROW_IN  (1U << 0)
#define ARROW_OUT (1U << 1)

/*
 * Makes an open slice an end of the arrows @id. Perfetto ties an arrow that is an event of its
 * own to the slice that began last, even if that has ended. A slice can have only one ID, and
 * each must begin later than the one that its arrow leaves.
 */
void chrome_bind(struct json *json, u64 id, unsigned int ends);

/* Closes an event's args, and the event. */
static inline void chrome_end_args(struct json *json)
{
	out_string(json->out, "}}");
}

/* @what is process_name or thread_name. */
void chrome_name(struct chrome *chrome, const char *what, u32 pid, u32 tid, const char *name);
/* These two write the names that are new, so no event may be open. The second may return NULL. */
struct place chrome_place(struct chrome *chrome, struct thread_node *thread, u64 time_ns);
struct chrome_disk *chrome_disk(struct chrome *chrome, u32 dev);

void chrome_wait(struct exporter *exporter, const struct record_wait *wait);

#endif
