/* SPDX-License-Identifier: GPL-2.0 */
/* The source of hits of probes in user programs, and what it keeps for a trace. */
#ifndef IOTRACE_USER_SOURCE_H
#define IOTRACE_USER_SOURCE_H

#include "core/source.h"

#define IOTRACE_USER_SOURCE 2

struct iotrace_user {
	/* See gap.h. The pointers are constant. */
	unsigned long *gaps;
	atomic_t *missed;
	struct iotrace_holds *holds; /* see hold.h */

	/* Under the trace's lock. */
	struct list_head probe_files; /* each is one of the trace's workers */
	u32 nr_sites;		      /* each is one of the trace's backlog */
	u64 files_changed;
};

extern const struct iotrace_source iotrace_user_source;

static inline struct iotrace_user *iotrace_user(const struct iotrace_trace *trace)
{
	return iotrace_source_state(trace, IOTRACE_USER_SOURCE, struct iotrace_user);
}

#endif
