/* SPDX-License-Identifier: GPL-2.0 */
/* The stretch of a trace that --from and --to, or --around, keep. */
#ifndef EVENT_FILTER_RANGE_H
#define EVENT_FILTER_RANGE_H

#include "event/clock.h"

/* What a time may be counted from. A pipe or a live trace has only what comes before BEGIN. */
struct outline {
	bool is_whole;		   /* the recording has been read ahead */
	struct record_begin begin; /* all zero if it is damaged */
	u64 since_ns, end_ns;
	struct record_trigger trigger; /* all zero if there is none */
	struct clock_steps steps;
};

enum bound_kind {
	BOUND_NONE,
	BOUND_TIME,
	BOUND_BEFORE_END, /* by when.ns */
	BOUND_TRIGGER,
};

struct bound {
	const char *flag, *typed;
	enum bound_kind kind;
	struct when when;
};

struct range {
	struct bound from, to;
	bool is_around; /* the two are the same, and reach_ns is kept on either side */
	u64 reach_ns;
	u64 settled_ns; /* when the last I/O or wait that outlasts the reach ends, or 0 */
	struct outline outline;
};

/* Each text may be NULL, and must last. @around overrides the others. */
int range_init(struct range *range, const char *from, const char *to, const char *around);
void range_deinit(struct range *range);

/* Whether it is better placed, or can only be placed, with a whole outline. */
bool range_wants_outline(const struct range *range);
/* Fails if it counts from the end, and the outline is not whole. */
int range_check_end(const struct range *range);
/* Must get the CLOCK and TRIGGER records. */
void range_learn(struct range *range, const struct iotrace_rec *rec);
/* Gives its ends on the clock of the trace. Fails if nothing can lie between them. */
int range_place(const struct range *range, const struct record_begin *begin, u64 *from_ns,
		u64 *to_ns);
/* Tells of a likely slip, given where it was placed and where the trace began and ended. */
void range_judge(const struct range *range, u64 from_ns, u64 begin_ns, u64 end_ns);

#endif
