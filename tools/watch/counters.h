/* SPDX-License-Identifier: GPL-2.0 */
/* The counts of incidents, for Prometheus. A thread writes their file, whose disk may hang. */
#ifndef WATCH_COUNTERS_H
#define WATCH_COUNTERS_H

#include "base/thread.h"
#include "event/wait.h"

struct incident_counts {
	u64 by_trigger[TRIGGER_KINDS];
	u64 by_cause[CAUSE_COUNT];
	u64 dropped, unsaved;
};

struct counters {
	struct background background; /* its lock guards counts */
	const char *path;	      /* or NULL, for no file */
	struct incident_counts counts;
};

int counters_start(struct counters *counters, const char *path);
/* Waits for the last write. */
void counters_finish(struct counters *counters);

/* Any thread may call these. */
void counters_add(struct counters *counters, const struct record_trigger *trigger);
/* An incident has been saved or given up, and @dropped were dropped with that. */
void counters_settle(struct counters *counters, u64 dropped);

#endif
