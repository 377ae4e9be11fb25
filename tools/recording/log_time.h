/* SPDX-License-Identifier: GPL-2.0 */
/* The ways in which programs write a time in their logs. */
#ifndef RECORDING_LOG_TIME_H
#define RECORDING_LOG_TIME_H

#include <time.h>

#include "event/when.h"

/* Where in a line a time stands. A format that would be in doubt elsewhere is tied to a place. */
enum log_place {
	LOG_AT_START = 1 << 0,
	LOG_IN_BRACKETS = 1 << 1, /* at the start, or after a prefix */
	LOG_AFTER_PREFIX = 1 << 2,
	LOG_AFTER_LETTER = 1 << 3, /* glog's I, W, E or F */
	LOG_AFTER_CLIENT = 1 << 4, /* in an access log */
	LOG_IN_FIELD = 1 << 5,
};

/* What is needed to read the times of one log. */
struct log_clock {
	const char *format; /* of --time-format, or NULL */
	bool needs_date;    /* a time of day alone is none */
	/* A time that lacks its year or its date is put as near to this as it can be. */
	s64 near_ns;
	int utc_offset;
	struct tm near;
};

void log_clock_set_near(struct log_clock *clock, s64 wall_ns, int utc_offset);

struct log_time {
	struct when when;
	enum when_lack lack;
	const char *format; /* that it has */
	bool is_plain;	    /* people write it so too */
	const char *start, *end;
};

/* Reads the time at @at, if it is in a format that one of @places can have. */
bool log_time_parse(const struct log_clock *clock, const char *at, unsigned int places,
		    struct log_time *time);
/* Finds the first word of @line that begins a time in the clock's own format. */
bool log_time_search(const struct log_clock *clock, const char *line, struct log_time *time);
/* For the value of --time-format. */
int log_format_check(const char *format);

#endif
