/* SPDX-License-Identifier: GPL-2.0 */
/* Looks for I/O that does not end, which no completion would ever report. */
#ifndef CAPTURE_STUCK_H
#define CAPTURE_STUCK_H

#include "capture/resolver.h"
#include "sys/disks.h"

#define STUCK_AFTER_NS (5 * NSEC_PER_SEC)

struct busy_disk;
struct reported;

/* Zero it, then set the first four. */
struct stuck {
	struct module *module;
	struct resolver *resolver;
	const struct filter_spec *filter;
	u64 after_ns;

	u64 next_ns; /* when to look again */
	u64 looks;
	u64 now_ns;
	struct reported *reported;
	struct busy_disk *busy; /* those that had I/O in flight when the trace began */
	size_t nr_busy;
};

/* Call for each traced disk, just after the trace has started. */
int stuck_watch(struct stuck *stuck, const struct disk *disk);
/* Reports each I/O once. All records from before @now_ns have been put. */
int stuck_look(struct stuck *stuck, u64 now_ns, bool last);
void stuck_deinit(struct stuck *stuck);

#endif
