/* SPDX-License-Identifier: GPL-2.0 */
/* Numbers, sizes and times, read from users and written for them. */
#ifndef BASE_UNITS_H
#define BASE_UNITS_H

#include <time.h>

#include "base/base.h"

/* Each takes the whole of @text or returns false. None takes a sign. */
bool parse_u64(const char *text, u64 *value);
/* 512, 64K, 1.5MiB. K is 1024, in either case. */
bool parse_size(const char *text, u64 *bytes);
/* 250us, 1.5s, 2m. With @bare_seconds, a whole number needs no unit. */
bool parse_time(const char *text, bool bare_seconds, u64 *ns);

/* Room for whatever a put function writes, which may go past its end. They add no NUL, and return the end. */
#define NUMBER_SIZE 48

char *put_decimal(char *to, u64 value);
/* Milliseconds, rounded to three decimals. */
char *put_ms(char *to, u64 ns);
/* ISO 8601 with microseconds, in the zone that is @utc_offset seconds east. */
char *put_wall(char *to, u64 wall_ns, int utc_offset);

/* Returned by value, so that several can be arguments of one printf. */
struct short_text {
	char text[NUMBER_SIZE + 1];
};

struct short_text ms_text(u64 ns);
/* To about three digits, with its unit: 12.4 s, 619 ms, 85 us. */
struct short_text span_text(u64 ns);
/* 61%, or <1% for a little that is not nothing. */
struct short_text share_text(u64 part, u64 whole);
/* From 0 to 1, for programs. */
struct short_text fraction_text(u64 part, u64 whole);
/* 10:41:07.310, as put_wall() would have it. */
struct short_text time_of_day_text(u64 wall_ns, int utc_offset);
struct short_text size_text(u64 bytes);

u64 clock_ns(clockid_t clock);

static inline struct timespec timespec_of(u64 ns)
{
	return (struct timespec){ (time_t)(ns / NSEC_PER_SEC), (long)(ns % NSEC_PER_SEC) };
}

#endif
