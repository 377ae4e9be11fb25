/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Leaves out calls that are briefer than --min-call. Whether a call is brief is known
 * only later, so its ENTER waits here, and all that follows waits behind it.
 */
#ifndef EVENT_MIN_CALL_H
#define EVENT_MIN_CALL_H

#include "event/record.h"

/* With more than this waiting, the oldest call is shown, however brief it proves. */
#define BRIEF_BYTES_MAX (16U << 20)

struct waiting;

/* Zero it, then set the first four. */
struct brief {
	u64 min_ns;
	u64 from_ns; /* an ENTER from before this is not shown, and may not even come */
	int (*put)(void *data, const struct iotrace_rec *rec);
	void *data;

	u64 dropped; /* calls */
	struct waiting *queue;
	struct waiting *calls; /* the undecided ENTERs among them */
	size_t bytes;
};

int brief_put(struct brief *brief, const struct iotrace_rec *rec);
/* Passes on what need not wait, given that no record from before @now_ns is still to come. */
int brief_advance(struct brief *brief, u64 now_ns);
/* No record is still to come from before the time that this returns. */
u64 brief_horizon(const struct brief *brief, u64 now_ns);
void brief_deinit(struct brief *brief);

#endif
