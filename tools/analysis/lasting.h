/* SPDX-License-Identifier: GPL-2.0 */
/* For how long an I/O or a wait lasted, as far as its record says. */
#ifndef ANALYSIS_LASTING_H
#define ANALYSIS_LASTING_H

#include "analysis/calltree.h"
#include "event/context.h"

/* The page's scripts know these numbers, and those of the doubts. */
enum lasting_kind {
	LASTING_READ,
	LASTING_WRITE,
	LASTING_OTHER,
	LASTING_WAIT,

	LASTING_KINDS
};

#define LASTING_IO_KINDS LASTING_WAIT

/* With any of these doubts, its time is only the least that it can have been. */
#define DOUBT_OLDER  (1U << 0) /* it began before the trace */
#define DOUBT_NO_END (1U << 1) /* it had not ended by the time of its record */
#define DOUBT_OPEN   (1U << 2) /* nor did it before the report's end, for all that is known */

struct lasting {
	const struct iotrace_rec *rec;
	struct context *context;
	const struct call_node *call; /* that submitted it, or NULL */
	enum lasting_kind kind;
	unsigned int doubts;
	u32 count; /* of the I/Os or waits that it stands for */
	u64 start_ns;
	u64 until_ns; /* the time of its record, or with DOUBT_OPEN the report's end */
	u64 named_ns; /* its file has the name that it had then */
};

/* @rec is an IO, WAITING, OLDER, WAIT or STALL. */
struct lasting lasting_of(struct context *context, const struct iotrace_rec *rec);

/* Until it was last seen. */
static inline u64 lasting_ns(const struct lasting *event)
{
	return event->rec->time_ns - event->start_ns;
}

#endif
