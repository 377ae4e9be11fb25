/* SPDX-License-Identifier: GPL-2.0 */
/* Looks for I/O that does not end, which no completion would ever report. */
#ifndef CAPTURE_STUCK_H
#define CAPTURE_STUCK_H

#include "capture/resolver.h"

#define STUCK_AFTER_NS (5 * NSEC_PER_SEC)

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
};

/* Reports each I/O once. All records from before @now_ns have been put. */
int stuck_look(struct stuck *stuck, u64 now_ns, bool last);
void stuck_deinit(struct stuck *stuck);

#endif
