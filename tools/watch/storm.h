/* SPDX-License-Identifier: GPL-2.0 */
/* Gathers triggers that follow closely on each other into one incident. */
#ifndef WATCH_STORM_H
#define WATCH_STORM_H

#include "event/record.h"

/* An incident is saved after this long, even if it goes on. */
#define INCIDENT_MAX_NS (120 * NSEC_PER_SEC)
/* For this long afterwards, only something much worse begins another in the same storm. */
#define STORM_HUSH_NS	(3600 * NSEC_PER_SEC)
#define STORM_STUCK_MAX 64

/* A wait of a thread's, or an I/O of a device's. */
struct stuck_event {
	u64 start_ns;
	u32 tid, dev;
};

struct fired {
	struct record_trigger trigger;
	u32 tid; /* of its event */
};

struct held_trigger {
	struct stuck_event event;
	struct fired fired;
	bool is_saved; /* its incident is, so it holds none open */
};

/* What a trigger must be worse than. Errors have one of their own, as they have no length. */
struct storm_bar {
	u64 rank, until_ns;
};

/* Zero it, then set the first. */
struct storm {
	u64 after_ns; /* of quiet, which ends it */

	bool is_open; /* it has an incident that is yet to be saved */
	struct fired worst;
	u64 start_ns;  /* the earliest of that incident's events */
	u64 opened_ns; /* its first trigger */
	u64 last_ns;   /* the storm's last trigger */
	u32 count;
	bool is_asked;
	struct storm_bar bars[2];
	struct held_trigger stuck[STORM_STUCK_MAX]; /* in the order of their reports */
	size_t nr_stuck;
};

/* Of two incidents, the one that has less of this is dropped first. */
u64 trigger_severity(const struct record_trigger *trigger);

/* Returns whether it has opened an incident. */
bool storm_add(struct storm *storm, const struct fired *fired);
/* The open incident is not over until storm_release() has been given the end of @event. */
void storm_hold(struct storm *storm, const struct fired *fired, struct stuck_event event);
/* Returns whether an incident that has been saved has @event as stuck. */
bool storm_release(struct storm *storm, struct stuck_event event);
/* Returns why the open incident should be closed at @now_ns, or ENDED_UNKNOWN. */
enum end_reason storm_advance(struct storm *storm, u64 now_ns);
/* Its worst trigger, as things stand at @now_ns. */
struct fired storm_worst(const struct storm *storm, u64 now_ns);
void storm_close(struct storm *storm, u64 now_ns);

#endif
