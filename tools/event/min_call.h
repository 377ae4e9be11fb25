/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Leaves out calls that are shorter than --min-call, or whose result fails a filter. That is known
 * only at a call's end, so its ENTER waits here, and all that follows waits behind it.
 */
#ifndef EVENT_MIN_CALL_H
#define EVENT_MIN_CALL_H

#include "event/filter.h"

/* With more than this waiting, the oldest call is shown, however short it proves. */
#define MIN_CALL_BYTES_MAX (16U << 20)
/* An ENTER waits no longer for a result. It is then left out, and a CALL that is kept stands alone. */
#define MIN_CALL_RESULT_NS (5 * NSEC_PER_SEC)

struct waiting;

/* Zero it, then set the first four. */
struct min_call_filter {
	u64 min_ns;
	u64 from_ns; /* an ENTER from before this is not shown, and may not even come */
	struct filter *filter;
	struct context *context;

	struct waiting *queue;
	struct waiting *calls; /* the undecided ENTERs among them */
	size_t bytes;
};

static inline bool min_call_has_work(const struct min_call_filter *min_call)
{
	return min_call->min_ns || (min_call->filter && (min_call->filter->where.has_results ||
							 min_call->filter->awaits_file_ops));
}

/* Returns 0 if it now holds @rec, 1 if @rec ends a call that is left out, or an error. */
int min_call_put(struct min_call_filter *min_call, const struct iotrace_rec *rec);
/* The oldest record, if it need not wait given that none from before @now_ns is to come; or NULL. */
const struct iotrace_rec *min_call_peek(struct min_call_filter *min_call, u64 now_ns);
/* Frees the record that min_call_peek() gave. */
void min_call_pop(struct min_call_filter *min_call);
/* No record is still to come from before the time that this returns. */
u64 min_call_watermark(const struct min_call_filter *min_call, u64 now_ns);
void min_call_deinit(struct min_call_filter *min_call);

#endif
