/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns the module's records into the stream's. It adds what only this machine knows,
 * now: how devices stack, where files are mounted, which cgroups are containers', which call made
 * an I/O. No probe's raw values and no stack memory get past it.
 */
#ifndef CAPTURE_RESOLVER_H
#define CAPTURE_RESOLVER_H

#include "capture/backlog.h"
#include "capture/containers.h"
#include "capture/deferred.h"
#include "capture/disk_watch.h"
#include "capture/file_ops.h"
#include "capture/script_texts.h"
#include "event/stream.h"
#include "event/submissions.h"
#include "event/wait.h"
#include "kernel/module.h"
#include "luajit/trace/calls.h"
#include "probe/hits.h"
#include "unwind/unwinder.h"
#include "wait/places.h"

struct latest;

/* Zero it, then set the first seven, and places.keeps_frames. */
struct resolver {
	struct stream *stream;
	struct module *module;
	const struct trace_info *info;
	struct hits *hits;	     /* or NULL */
	const struct armed *armed;   /* with hits */
	struct lua_calls *lua_calls; /* or NULL */
	struct unwinder *unwinder;   /* likewise; the resolver owns it */

	u64 delivered;			/* how many of the module's events have come */
	u64 from_users;			/* of those, all but the I/O of kernel threads */
	struct submissions submissions; /* the call and the stacks of each I/O in flight */
	bool saw_python;
	struct latest *latest;
	struct deferred deferred;
	struct script_texts scripts;
	struct places places; /* where I/Os began */
	struct disk_watch disks;
	struct containers containers;
	struct backlog backlog;
	struct file_ops file_ops;
};

/* The calls and stacks that it has had to forget. */
static inline u64 resolver_lost(const struct resolver *resolver)
{
	return resolver->submissions.lost + resolver->deferred.lost;
}

/* Call before each batch of records. */
int resolver_prepare(struct resolver *resolver);
/* Takes a struct resolver, and a valid record of the module's. */
int resolver_put(void *resolver, const struct iotrace_rec *rec);
/* Likewise, a valid tally, which it may change. */
int resolver_put_tally(void *resolver, struct iotrace_tally *tally);
/* For a struct waits, whose data is the resolver. */
int resolver_locate_wait(void *resolver, struct record_wait *wait, u64 call_ns, const char *kernel);
/* Call after each batch: every record from before @time_ns has been put. */
int resolver_advance(struct resolver *resolver, u64 time_ns);
/* Call after the last record. */
int resolver_end(struct resolver *resolver, u64 time_ns);
void resolver_deinit(struct resolver *resolver);

#endif
