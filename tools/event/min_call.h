/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Leaves out calls that are briefer than --min-call. Whether a call is brief is known
 * only later, so its ENTER waits here, and all that follows waits behind it.
 */
#ifndef EVENT_MIN_CALL_H
#define EVENT_MIN_CALL_H

#include "event/record.h"

/* With more than this waiting, the oldest call is shown, however brief it proves. */
#define MIN_CALL_BYTES_MAX (16U << 20)

struct waiting;

/* Zero it, then set the first four. */
struct min_call_filter {
	u64 min_ns;
	u64 from_ns; /* an ENTER from before this is not shown, and may not even come */
	int (*put)(void *data, const struct iotrace_rec *rec);
	void *data;

	u64 dropped; /* calls */
	struct waiting *queue;
	struct waiting *calls; /* the undecided ENTERs among them */
	size_t bytes;
};

int min_call_put(struct min_call_filter *min_call, const struct iotrace_rec *rec);
/* Passes on what need not wait, given that no record from before @now_ns is still to come. */
int min_call_advance(struct min_call_filter *min_call, u64 now_ns);
/* No record is still to come from before the time that this returns. */
u64 min_call_watermark(const struct min_call_filter *min_call, u64 now_ns);
void min_call_deinit(struct min_call_filter *min_call);

#endif
