// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/textfile.h"
#include "recording/log_time.h"

#define SECOND	   ((s64)NSEC_PER_SEC)
#define DAY_NS	   (86400 * SECOND)
#define FORMAT_MAX 127
/* Those that match_format() reads itself, or must look behind. */
#define OWN_DIRECTIVES "+^sfpzZST"

#define USUAL (LOG_AT_START | LOG_IN_BRACKETS | LOG_AFTER_PREFIX | LOG_IN_FIELD)
/* No place, but says that people write it too. */
#define PLAIN (1U << 31)

/*
 * The first that fits is taken. They are strptime()'s, but seconds may have a fraction, and a zone
 * may follow. %+ is a date or a Unix time as when_parse() reads it, and %^ seconds since boot.
 */
static const struct {
	const char *format;
	unsigned int places;
} log_formats[] = {
	{ "%+", USUAL | PLAIN },		     /* ISO 8601, Redis, log4j, Unix time */
	{ "%^", LOG_IN_BRACKETS | PLAIN },	     /* dmesg, journalctl -o short-monotonic */
	{ "%b %d %T", USUAL },			     /* RFC 3164, journalctl */
	{ "%d/%b/%Y:%T", USUAL | LOG_AFTER_CLIENT }, /* access logs */
	{ "%d/%b/%Y %T", USUAL | LOG_AFTER_CLIENT }, /* Django, Python's http.server */
	{ "%Y/%m/%d-%T", USUAL },		     /* RocksDB, LevelDB */
	{ "%Y%m%d %T", LOG_AFTER_LETTER },	     /* glog */
	{ "%m%d %T", LOG_AFTER_LETTER },	     /* klog, older glog */
	{ "%sms", LOG_IN_BRACKETS },		     /* the JVM's timemillis */
	{ "%b %d, %Y %I:%M:%S %p", USUAL },	     /* java.util.logging */
	{ "%d-%b-%Y %T", USUAL },		     /* Tomcat, BIND */
	{ "%a %b %d %T %Y", USUAL },		     /* Apache's errors, dmesg -T */
	{ "%a %b %d %T %Z %Y", USUAL },		     /* date */
	{ "%a %+", USUAL },			     /* journalctl -o short-full */
	{ "%a, %+", USUAL },			     /* RFC 2822 */
	{ "%s", LOG_IN_FIELD },			     /* zap, as 1.7723664015e+09 */
	{ "%T", USUAL },			     /* Logback's and log4j's default */
};

/* What the directives of one format have read. */
struct pieces {
	struct tm tm;
	s64 fraction_ns;
	bool has_zone;
	int east;
	bool is_whole; /* all is in @whole */
	struct when whole;
};

void log_clock_set_near(struct log_clock *clock, s64 wall_ns, int utc_offset)
{
	time_t local = wall_ns / SECOND + utc_offset;

	clock->near_ns = wall_ns;
	clock->utc_offset = utc_offset;
	gmtime_r(&local, &clock->near);
}

static const char *match_unix(const char *at, struct when *when)
{
	long double seconds;
	size_t digits = strspn(at, "0123456789.");
	char *end;

	if (!digits || strncmp(at + digits, "e+", 2) != 0)
		return digits && !strchr("-/", at[digits] ?: ' ') ? when_parse(at, when) : NULL;
	seconds = strtold(at, &end);
	if (seconds < 1e9L || seconds > 9e9L)
		return NULL;
	*when = (struct when){ .ns = (s64)(seconds * SECOND + 0.5L), .clock = WHEN_UTC };
	return end;
}

static const char *match_whole(const char *at, char directive, struct pieces *pieces)
{
	struct when *when = &pieces->whole;

	if (!isdigit((u8)*at))
		return NULL;
	pieces->is_whole = true;
	at = directive == 's' ? match_unix(at, when) : when_parse(at, when);
	if (at && directive == '^')
		return when->clock == WHEN_MONOTONIC && !when->doubt && *at == ']' ? at : NULL;
	return at && when_is_wall(when) && when->doubt != WHEN_DAY ? at : NULL;
}

static const char *match_half_day(const char *at, struct tm *tm)
{
	bool is_pm = !strncasecmp(at, "PM", 2);

	if (!is_pm && strncasecmp(at, "AM", 2) != 0)
		return NULL;
	tm->tm_hour = tm->tm_hour % 12 + 12 * is_pm;
	return at + 2;
}

/* An abbreviation such as CET does not tell the offset, and is passed over. */
static const char *match_zone(const char *at, bool by_name, struct pieces *pieces)
{
	const char *end = at;

	pieces->has_zone = when_take_zone(&at, &pieces->east);
	if (pieces->has_zone)
		return at;
	while (by_name && isalpha((u8)*end))
		end++;
	return end > at ? end : NULL;
}

/* @directive points at the letter of one of OWN_DIRECTIVES. */
static const char *match_own(const char *at, const char *directive, struct pieces *pieces)
{
	switch (*directive) {
	case 'S':
	case 'T':
		at = strptime(at, *directive == 'S' ? "%S" : "%T", &pieces->tm);
		if (at && *at != directive[1])
			pieces->fraction_ns = when_take_fraction(&at);
		return at;
	case 'f':
		if (!isdigit((u8)*at))
			return NULL;
		pieces->fraction_ns = when_take_decimals(&at);
		return at;
	case 'p':
		return match_half_day(at, &pieces->tm);
	case 'z':
	case 'Z':
		return match_zone(at, *directive == 'Z', pieces);
	default:
		return match_whole(at, *directive, pieces);
	}
}

/* How much of @format strptime() can take at once. */
static size_t library_length(const char *format)
{
	size_t len = 0;

	while (format[len] && !(format[len] == '%' && strchr(OWN_DIRECTIVES, format[len + 1])))
		len += 1 + (format[len] == '%');
	return len;
}

static const char *match_format(const char *at, const char *format, struct pieces *pieces)
{
	char part[FORMAT_MAX + 1];

	while (at && *format) {
		size_t len = library_length(format);

		*(char *)mempcpy(part, format, len) = '\0';
		at = len ? strptime(at, part, &pieces->tm) : match_own(at, format + 1, pieces);
		format += len ?: 2;
	}
	if (at && !pieces->is_whole && !pieces->has_zone)
		pieces->has_zone = when_take_zone(&at, &pieces->east);
	return at;
}

/* Gives @tm what it lacks of a date, from @near. */
static enum when_lack complete_date(struct tm *tm, const struct tm *near)
{
	if (tm->tm_mon < 0 || !tm->tm_mday) {
		tm->tm_year = near->tm_year;
		tm->tm_mon = near->tm_mon;
		tm->tm_mday = near->tm_mday;
		return LACKS_DATE;
	}
	if (tm->tm_year >= 0)
		return LACKS_NOTHING;
	tm->tm_year =
		near->tm_year + (near->tm_mon - tm->tm_mon > 6) - (tm->tm_mon - near->tm_mon > 6);
	return LACKS_YEAR;
}

static bool pieces_join(struct pieces *pieces, const struct log_clock *clock, struct log_time *time)
{
	struct tm *tm = &pieces->tm;
	s64 seconds = tm->tm_hour * 3600 + tm->tm_min * 60 + tm->tm_sec;
	struct when *when = &time->when;
	s64 ahead_ns;

	time->lack = complete_date(tm, &clock->near);
	if (!when_of_date(tm->tm_year + 1900, tm->tm_mon + 1, tm->tm_mday, when))
		return false;
	when->clock = pieces->has_zone ? WHEN_UTC : WHEN_LOCAL;
	when->ns +=
		(seconds - (pieces->has_zone ? pieces->east : 0)) * SECOND + pieces->fraction_ns;
	if (time->lack != LACKS_DATE)
		return true;
	ahead_ns = when->ns - clock->near_ns - (pieces->has_zone ? 0 : clock->utc_offset * SECOND);
	when->ns -= (ahead_ns + (ahead_ns < 0 ? -DAY_NS : DAY_NS) / 2) / DAY_NS * DAY_NS;
	return true;
}

static bool log_time_match(const struct log_clock *clock, const char *at, const char *format,
			   struct log_time *time)
{
	struct pieces pieces = { .tm = { .tm_year = -1, .tm_mon = -1 } };
	const char *end = match_format(at, format, &pieces);

	if (!end)
		return false;
	*time = (struct log_time){ .when = pieces.whole, .format = format, .start = at, .end = end };
	return pieces.is_whole || pieces_join(&pieces, clock, time);
}

/* Anything else makes it part of an address, a version or a file's name. */
static bool ends_time(const char *at)
{
	return strchr("]}\",;|\033", *at) || blank_length(at) ||
	       (*at == ':' && !isxdigit((u8)at[1]));
}

/* Saves strptime() from looking through the names of days and months for most lines. */
static bool may_begin(const char *at, const char *format)
{
	return format[1] == 'a' || format[1] == 'b' ? isalpha((u8)*at) : isdigit((u8)*at);
}

bool log_time_parse(const struct log_clock *clock, const char *at, unsigned int places,
		    struct log_time *time)
{
	for (size_t i = 0; i < ARRAY_SIZE(log_formats); i++) {
		if (!(log_formats[i].places & places) || !may_begin(at, log_formats[i].format) ||
		    !log_time_match(clock, at, log_formats[i].format, time) ||
		    !ends_time(time->end))
			continue;
		time->is_plain = log_formats[i].places & PLAIN;
		return time->lack != LACKS_DATE || !clock->needs_date;
	}
	return false;
}

bool log_time_search(const struct log_clock *clock, const char *line, struct log_time *time)
{
	for (const char *at = line; *at; at++) {
		bool is_in_word = at > line && isalnum((u8)at[-1]) && isalnum((u8)*at);

		if (!is_in_word && !isspace((u8)*at) &&
		    log_time_match(clock, at, clock->format, time) &&
		    !(isdigit((u8)time->end[-1]) && isdigit((u8)*time->end)))
			return true;
	}
	return false;
}

int log_format_check(const char *format)
{
	bool has_hour = false;

	if (strlen(format) > FORMAT_MAX)
		return fail_usage("too long; a format has at most %u bytes", FORMAT_MAX);
	for (const char *at = format; (at = strchr(at, '%')); at += 2) {
		if (!at[1] || !strchr("%+aAbBdDefFhHIjklmMnprRsStTyYzZ", at[1]))
			return fail_usage(
				"'%.2s' is no part of a time; see strptime(3), and %%f is a fraction",
				at);
		has_hour |= !!strchr("+HIklrRsT", at[1]);
	}
	if (!has_hour)
		return fail_usage(
			"it has no time of day; give a format such as '%%d.%%m.%%Y %%H:%%M:%%S'");
	return 0;
}
