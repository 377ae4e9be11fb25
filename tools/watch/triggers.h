/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the triggers in a live stream and in the machine's I/O pressure, and gives them to a storm. */
#ifndef WATCH_TRIGGERS_H
#define WATCH_TRIGGERS_H

#include "event/context.h"
#include "watch/spec.h"
#include "watch/storm.h"

/* A note that is this, or this with a colon and more, asks for an incident. */
#define SNAPSHOT_NOTE "iotracectl snapshot"

/* The pressure is taken each second, and judged over this many. */
#define PRESSURE_SECONDS 5

struct pressure_sample {
	u64 time_ns, stalled_ns;
};

/* Zero it, then set the first three. */
struct triggers {
	const struct watch_spec *spec;
	struct storm *storm;
	u32 own_pid; /* which saves the incidents, so that its waits must not make more */

	struct pressure_sample samples[PRESSURE_SECONDS];
	u64 nr_samples;
	u64 next_ns;	/* when to take one */
	u64 pressed_ns; /* when the pressure was last high, or 0 */
};

/* False if the kernel keeps no I/O pressure. Else gives the time for which it has been full. */
bool pressure_read(u64 *stalled_ns);

/* Each returns whether an incident was opened. */
bool triggers_put(struct triggers *triggers, struct context *context,
		  const struct iotrace_rec *rec);
bool triggers_tick(struct triggers *triggers, struct context *context, u64 now_ns);

#endif
