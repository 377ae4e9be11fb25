// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/textfile.h"
#include "base/units.h"
#include "event/when.h"

#define SECOND ((s64)NSEC_PER_SEC)
/* No machine has been up for 31 years, so a count of seconds from here up is Unix time. */
#define UNIX_SECONDS_MIN 1000000000
#define SHORT_DIGITS	 3
#define SECONDS_MAX	 (INT64_MAX / SECOND - 1)

/* Each take_ function moves *@at past what it reads, and only if it succeeds. */
static bool take_char(const char **at, const char *choices)
{
	bool found = **at && strchr(choices, **at);

	*at += found;
	return found;
}

static bool take_digits(const char **at, int least, int most, int *value)
{
	int count = 0;

	for (*value = 0; count < most && isdigit((u8)(*at)[count]); count++)
		*value = *value * 10 + (*at)[count] - '0';
	*at += count >= least ? count : 0;
	return count >= least;
}

static bool ends_word(const char *at)
{
	return !*at || blank_length(at) || strchr("],;:|\"\033", *at);
}

/* One space may part the pieces of a time. A tab begins the next column. */
static const char *past_space(const char *at)
{
	return *at == '\t' ? at : at + blank_length(at);
}

/* A whole word in either case, which may follow one space. */
static bool take_word(const char **at, const char *word)
{
	const char *start = past_space(*at);
	size_t len = strlen(word);

	if (strncasecmp(start, word, len) != 0 || !ends_word(start + len))
		return false;
	*at = start + len;
	return true;
}

s64 when_take_decimals(const char **at)
{
	s64 ns = 0, weight = SECOND;

	for (; isdigit((u8)(*at)[0]); ++*at) {
		weight /= 10;
		ns += (**at - '0') * weight;
	}
	return ns;
}

s64 when_take_fraction(const char **at)
{
	if ((**at != '.' && **at != ',') || !isdigit((u8)(*at)[1]))
		return 0;
	++*at;
	return when_take_decimals(at);
}

static bool take_seconds(const char **at, s64 *ns)
{
	const char *end = *at;
	s64 seconds = 0;

	for (; isdigit((u8)*end) && seconds <= SECONDS_MAX; end++)
		seconds = seconds * 10 + *end - '0';
	if (end == *at || seconds > SECONDS_MAX)
		return false;
	*ns = seconds * SECOND + when_take_fraction(&end);
	*at = end;
	return true;
}

const char *when_parse_elapsed(const char *at, struct when *when)
{
	/* These may stand apart from their number. "d", "h" and "m" would begin too many notes. */
	static const char *const loose[] = { "ns", "us", "\u00b5s", "\u03bcs", "ms", "s", "min" };
	const char *start = at;
	const char *unit;
	char word[48], *comma;
	u64 ns;

	when->clock = WHEN_ELAPSED;
	if (!take_seconds(&at, &when->ns)) {
		when->ns = -1;
		at += strspn(at, "0123456789.");
	}
	unit = at;
	for (size_t i = 0; i < ARRAY_SIZE(loose) && !take_word(&at, loose[i]); i++)
		;
	take_char(&at, "mhd");
	if (at == unit)
		return when->ns < 0 ? NULL : at;
	if ((size_t)(at - start) >= sizeof(word))
		return NULL;
	/* Without the space between them, which may be one that parse_time() does not know. */
	snprintf(word, sizeof(word), "%.*s%.*s", (int)(unit - start), start,
		 (int)(at - past_space(unit)), past_space(unit));
	comma = strchr(word, ',');
	if (comma)
		*comma = '.';
	if (!parse_time(word, false, &ns))
		return NULL;
	when->ns = (s64)ns;
	return at;
}

/* Sets *@east, in seconds. Its hours have @least digits or two. */
static bool take_offset(const char **at, int least, int *east)
{
	const char *end = *at;
	int sign = *end == '-' ? -1 : 1, hours, minutes;

	if (!take_char(&end, "+-") || !take_digits(&end, least, 2, &hours))
		return false;
	end += *end == ':' && isdigit((u8)end[1]);
	if (!take_digits(&end, 2, 2, &minutes))
		minutes = 0;
	if (hours > 23 || minutes > 59 || !ends_word(end))
		return false;
	*east = sign * (hours * 3600 + minutes * 60);
	*at = end;
	return true;
}

/* After a space, a count such as that of "-15 left" or "+1234 rows" is text. */
bool when_take_zone(const char **at, int *east)
{
	const char *start = past_space(*at), *end = start;
	bool named = !strncasecmp(start, "UTC", 3) || !strncasecmp(start, "GMT", 3);

	*east = 0;
	if (take_char(at, "Zz") || take_word(at, "UTC") || take_word(at, "GMT"))
		return true;
	end += named ? 3 : 0;
	if (!take_offset(&end, named ? 1 : 2, east))
		return false;
	if (!named && start != *at && start[1] != '0' && (end - start == 3 || *east % (15 * 60)))
		return false;
	*at = end;
	return true;
}

static const char *parse_time_of_day(const char *at, struct when *when)
{
	int hour, minute, second = 0, east;

	if (!take_digits(&at, 1, 2, &hour) || !take_char(&at, ":") ||
	    !take_digits(&at, 2, 2, &minute))
		return NULL;
	if (*at == ':' && isdigit((u8)at[1])) {
		at++;
		if (!take_digits(&at, 2, 2, &second))
			return NULL;
		when->ns += when_take_fraction(&at);
	}
	if (hour <= 12 && (take_word(&at, "AM") || take_word(&at, "a.m.")))
		hour %= 12;
	else if (hour <= 12 && (take_word(&at, "PM") || take_word(&at, "p.m.")))
		hour = hour % 12 + 12;
	if (when_take_zone(&at, &east))
		when->clock = WHEN_UTC;
	else
		east = 0;
	when->ns += (hour * 3600 + minute * 60 + second - east) * SECOND;
	return hour < 24 && minute < 60 && second <= 60 ? at : NULL;
}

/* 2026-03-01, or 2026/3/1 */
static bool take_date_in_digits(const char **at, int *year, int *month, int *day)
{
	const char *end = *at;

	if (!take_digits(&end, 4, 4, year) || !take_char(&end, "-/") ||
	    !take_digits(&end, 1, 2, month) || !take_char(&end, "-/") ||
	    !take_digits(&end, 1, 2, day))
		return false;
	*at = end;
	return true;
}

/* 1 Mar 2026 */
static bool take_date_in_words(const char **at, int *year, int *month, int *day)
{
	static const char *const names[] = { "Jan", "Feb", "Mar", "Apr", "May", "Jun",
					     "Jul", "Aug", "Sep", "Oct", "Nov", "Dec" };
	const char *end = *at;

	if (!take_digits(&end, 1, 2, day))
		return false;
	for (*month = 1; !take_word(&end, names[*month - 1]); ++*month)
		if (*month == ARRAY_SIZE(names))
			return false;
	end = past_space(end);
	if (!take_digits(&end, 4, 4, year))
		return false;
	*at = end;
	return true;
}

bool when_of_date(int year, int month, int day, struct when *midnight)
{
	struct tm tm = { .tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day };

	if (year < 1970 || year > 2261)
		return false;
	*midnight = (struct when){ .ns = timegm(&tm) * SECOND, .clock = WHEN_LOCAL };
	/* timegm() carries a day too many into the next month. */
	return tm.tm_mon == month - 1 && tm.tm_mday == day;
}

/* @at is what follows the date. */
static const char *parse_on_date(const char *at, int year, int month, int day, struct when *when)
{
	const char *next = skip_blanks(at);

	if (!when_of_date(year, month, day, when))
		return NULL;
	if (take_char(&at, "Tt"))
		return parse_time_of_day(at, when);
	if (next > at && isdigit((u8)*next))
		return parse_time_of_day(next, when);
	when->doubt = WHEN_DAY;
	return at;
}

/* Unix time has 13 digits in milliseconds, 16 in microseconds, and 19 in nanoseconds. */
static bool take_fine_seconds(const char **at, size_t digits, s64 *ns)
{
	s64 per_second = digits == 13 ? 1000 : digits == 16 ? 1000000 : digits == 19 ? SECOND : 0;
	u64 count;

	if (!per_second || **at == '0')
		return false;
	count = strtoull(*at, NULL, 10);
	if (count / per_second > SECONDS_MAX)
		return false;
	*at += digits;
	*ns = (s64)count * (SECOND / per_second);
	if (**at == '.')
		*ns += when_take_fraction(at) / per_second;
	return true;
}

static const char *parse_number(const char *at, struct when *when)
{
	size_t digits = strspn(at, "0123456789");
	const char *point = at + digits;

	if (!take_fine_seconds(&at, digits, &when->ns) && !take_seconds(&at, &when->ns))
		return NULL;
	if (when->ns >= UNIX_SECONDS_MIN * SECOND)
		when->clock = WHEN_UTC;
	if (at == point)
		when->doubt = WHEN_WHOLE;
	else if (digits <= SHORT_DIGITS && at - (point + 1) <= SHORT_DIGITS)
		when->doubt = WHEN_SHORT;
	return at;
}

const char *when_parse(const char *text, struct when *when)
{
	int year, month, day;

	*when = (struct when){ .clock = WHEN_MONOTONIC };
	if (*text == '+')
		return when_parse_elapsed(text + 1, when);
	if (take_date_in_digits(&text, &year, &month, &day) ||
	    take_date_in_words(&text, &year, &month, &day))
		return parse_on_date(text, year, month, day, when);
	return parse_number(text, when);
}
