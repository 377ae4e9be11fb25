/* SPDX-License-Identifier: GPL-2.0 */
/* A trace in the module, as a source of the stream. */
#ifndef CAPTURE_LIVE_H
#define CAPTURE_LIVE_H

#include <poll.h>

#include "capture/older.h"
#include "capture/stalls.h"
#include "capture/stuck.h"
#include "capture/wall_watch.h"
#include "event/stream.h"
#include "kernel/merge.h"
#include "kernel/module.h"
#include "kernel/tallies.h"
#include "sys/disks.h"
#include "sys/tasks.h"
#include "wait/lookahead.h"

struct live_loss {
	u32 cpu, cause;
	u64 count, reported;
};

struct live {
	struct module *module;
	struct trace_info info;
	int folder; /* of the buffers, or -1 */
	struct merge merge;
	struct tallies tallies;
	struct pollfd *polls; /* two to spare, then one for each buffer */
	struct live_loss *losses;
	size_t nr_losses, next_loss;
	struct process_entry *processes; /* those that there were, until they are put */
	size_t nr_processes;
	u64 processes_ns;
	struct resolver resolver;
	struct stuck stuck;
	struct older older;
	struct wall_watch wall;
	struct lookahead lookahead; /* these three are used only with waits */
	struct waits waits;
	struct stalls stalls;
	u64 watermark;
	u64 audited_ns;
	/* If this is set, it is asked once the trace has stopped. */
	enum end_reason (*why_ended)(void *data);
	void *data;
	bool leaves_no_outcome;
	bool ended; /* END has been put */
};

/* Makes the trace, for @stream. Call live_deinit() in either case. */
int live_init(struct live *live, struct module *module, const struct trace_request *request,
	      struct stream *stream);
/* Call once any probes are armed. */
int live_start(struct live *live);
/* Closing the module's socket is what deletes the trace. */
void live_deinit(struct live *live);

/* Puts all up to BEGIN. @disks are the machine's; @command may be NULL. */
int live_put_header(struct live *live, const struct disks *disks, char **command, u32 begin_flags);

/*
 * Sleeps until a buffer wants reading, a signal comes, the wall clock is set, or @timeout_ms
 * pass. Returns true if @output_fd has lost its reader.
 */
bool live_wait(struct live *live, int timeout_ms, int output_fd);

/* Puts all that has happened up to now; once the trace has stopped, the rest, and END. */
int live_pump(struct live *live);
int live_stop(struct live *live);
/* Fills in what an END would say now, but for the events, the losses and the reason. */
int live_count(struct live *live, struct record_end *counts);

#endif
