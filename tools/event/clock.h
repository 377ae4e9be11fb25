/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the moment at which a trace's wall clock, which may have been stepped, read a time. */
#ifndef EVENT_CLOCK_H
#define EVENT_CLOCK_H

#include "event/when.h"

#define CLOCK_STEPS_MAX 1024

/* A trace's CLOCK records, in order. Zeroed, it is empty. */
struct clock_steps {
	struct record_clock *items;
	size_t count;
	bool warned; /* of a step that is not among them */
};

/* Returns 1 if it was added, 0 if it is known already or there is no room, or an error. */
int clock_steps_add(struct clock_steps *steps, const struct record_clock *clock);
int clock_steps_copy(struct clock_steps *to, const struct clock_steps *from);
void clock_steps_deinit(struct clock_steps *steps);

/* In CLOCK_MONOTONIC, which is negative before the machine's boot; the earliest first. */
struct moments {
	size_t count;
	s64 ns[CLOCK_STEPS_MAX + 1];
};

/*
 * A step back gives a time several moments. One that a step forward has skipped gets the moment
 * of that step. False if @when takes the wall clock, and @begin lacks it.
 */
bool clock_find(const struct record_begin *begin, const struct clock_steps *steps,
		const struct when *when, struct moments *moments);
/* The first that is not before @ns, or else the last. */
s64 moments_from(const struct moments *moments, s64 ns);

/*
 * Places the ends of a range, each at its first moment in the trace, but @to not before @from if
 * it can be helped. One that is NULL leaves its result alone. Fails as clock_find() does.
 */
bool clock_find_range(const struct record_begin *begin, const struct clock_steps *steps,
		      const struct when *from, const struct when *to, s64 *from_ns, s64 *to_ns);
/* Warns, once, if @clock is not among the @steps by which a range was placed. */
void clock_doubt_range(struct clock_steps *steps, const struct record_clock *clock);

#endif
