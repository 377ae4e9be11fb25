/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps a file for node_exporter's textfile collector. A reader never sees half of one. */
#ifndef OUTPUT_STATS_PROMETHEUS_H
#define OUTPUT_STATS_PROMETHEUS_H

#include "analysis/intervals.h"
#include "event/stream.h"
#include "sys/outfile.h"

struct prometheus {
	const char *path;
	struct groups totals;	 /* since the trace began */
	struct groups functions; /* these two likewise */
	struct wait_sums waits;
	struct outfile present; /* open, and so locked against a second writer */
	struct stream *stream;	/* while it is written */
	u64 now_ns;		/* the end of the last interval */
	bool stale;
	bool failing;
};

/* Fails unless @path can be written and has nothing to lose. Changes nothing. */
int prometheus_check(const char *path);
/* Gives @path what @print writes. @present is zeroed at first, and then holds the file's lock. */
int prometheus_replace(struct outfile *present, const char *path,
		       void (*print)(struct out *out, void *data), void *data);

/* This checks @path too. */
int prometheus_init(struct prometheus *prometheus, const char *path);
void prometheus_deinit(struct prometheus *prometheus);

/* Takes an interval whose table is by operation, unless its trace has no disks. */
int prometheus_add(struct prometheus *prometheus, const struct intervals *interval);
int prometheus_write(struct prometheus *prometheus, struct stream *stream);
/* Writes if an interval was added. The counts outlast a failure, so that only gets a warning. */
void prometheus_refresh(struct prometheus *prometheus, struct stream *stream);

#endif
