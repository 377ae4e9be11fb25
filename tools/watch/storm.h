/* SPDX-License-Identifier: GPL-2.0 */
/* Gathers triggers that follow closely on each other into one incident. */
#ifndef WATCH_STORM_H
#define WATCH_STORM_H

#include "event/record.h"

/* An incident is saved after this long, even if it goes on. */
#define INCIDENT_MAX_NS (120 * NSEC_PER_SEC)
#define STORM_STUCK_MAX 64

/* A wait of a thread's, or an I/O of a device's. */
struct stuck_event {
	u64 start_ns;
	u32 tid, dev;
};

/* Zero it, then set the first. */
struct storm {
	u64 after_ns; /* of quiet, which ends it */

	bool is_raging;
	bool is_open;		     /* it has an incident that is yet to be saved */
	struct record_trigger worst; /* of that, or of the last that was saved */
	u32 worst_tid;
	u64 start_ns;  /* the earliest of that incident's events */
	u64 opened_ns; /* its first trigger */
	u64 last_ns;   /* the storm's last trigger */
	struct stuck_event stuck[STORM_STUCK_MAX];
	size_t nr_stuck;
};

/* Of two incidents, the one that has less of this is dropped first. */
u64 trigger_severity(const struct record_trigger *trigger);

/*
 * Returns whether @trigger has opened an incident. Once one has been closed at its limit, only
 * something much worse opens another in the same storm. @tid is the event's thread.
 */
bool storm_add(struct storm *storm, const struct record_trigger *trigger, u32 tid);
/* The open incident is not over until storm_release() has been given the end of @event. */
void storm_hold(struct storm *storm, struct stuck_event event);
void storm_release(struct storm *storm, struct stuck_event event);
/* Returns why the open incident should be closed at @now_ns, or ENDED_UNKNOWN. */
enum end_reason storm_advance(struct storm *storm, u64 now_ns);
/* Its worst trigger, as things stand at @now_ns. */
struct record_trigger storm_worst(const struct storm *storm, u64 now_ns);
void storm_close(struct storm *storm, u64 now_ns);

#endif
