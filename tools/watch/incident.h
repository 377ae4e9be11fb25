/* SPDX-License-Identifier: GPL-2.0 */
/* Makes an incident's recording out of a copy of the history, and reads what one says of itself. */
#ifndef WATCH_INCIDENT_H
#define WATCH_INCIDENT_H

#include "event/record.h"

#define INCIDENT_HOST_SIZE 65

struct incident {
	struct record_trigger trigger;
	struct record_end end; /* but for the events and the losses, which are counted anew */
	u64 from_ns;
	u32 tid; /* of the trigger's event */
};

/* Gives the trigger its verdict, and returns a descriptor of the recording, in memory; or an error. */
int incident_cut(struct incident *incident, int history);

/* Reads only the head of @path. Returns 1, or 0 if it is some other recording, or an error. */
int incident_read(const char *path, struct record_trigger *trigger, char host[INCIDENT_HOST_SIZE]);

#endif
