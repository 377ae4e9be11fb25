/* SPDX-License-Identifier: GPL-2.0 */
/* A moment as people write it, in a notes file and after --from and --to. */
#ifndef EVENT_WHEN_H
#define EVENT_WHEN_H

#include "event/record.h"

#define WHEN_EXAMPLES "+1.5s, 31178.25 or 2026-03-01T12:00:01Z"

enum when_clock {
	WHEN_MONOTONIC,
	WHEN_ELAPSED,
	WHEN_UTC,
	WHEN_LOCAL, /* in the zone of the traced machine */
};

/* After a flag any of these is a time. A line of a log may begin so and mean something else. */
enum when_doubt {
	WHEN_PLAIN,
	WHEN_WHOLE, /* 310, or 1772366401 */
	WHEN_SHORT, /* 7.2, or 1,234: at most three digits on each side */
	WHEN_DAY,   /* a date alone */
};

/* What a log leaves out of its times, which the trace has to supply. */
enum when_lack {
	LACKS_NOTHING,
	LACKS_YEAR,
	LACKS_DATE,
};

struct when {
	s64 ns;
	enum when_clock clock;
	enum when_doubt doubt;
};

static inline bool when_is_wall(const struct when *when)
{
	return when->clock == WHEN_UTC || when->clock == WHEN_LOCAL;
}

static inline void when_shift(struct when *when, s64 by_ns)
{
	if (__builtin_add_overflow(when->ns, by_ns, &when->ns))
		when->ns = by_ns < 0 ? INT64_MIN : INT64_MAX;
}

/* Returns what follows the moment that @text begins with, or NULL. */
const char *when_parse(const char *text, struct when *when);
/* Likewise, for what follows the sign of +1.5s. */
const char *when_parse_elapsed(const char *at, struct when *when);

/* The pieces of a time. Each when_take_ function moves *@at past what it reads, if anything. */
bool when_of_date(int year, int month, int day, struct when *midnight);
/* In nanoseconds: the digits after a point; and a point or a comma with those. */
s64 when_take_decimals(const char **at);
s64 when_take_fraction(const char **at);
/* Sets *@east, in seconds. */
bool when_take_zone(const char **at, int *east);

#endif
