// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/digits.h"

/* A number as digits / divisor, so that 0.1 is exact. */
struct amount {
	u64 digits;
	u64 divisor;
};

/* Returns what follows the number, or NULL. */
static const char *parse_amount(const char *text, struct amount *amount)
{
	bool point = false, any = false;

	*amount = (struct amount){ .divisor = 1 };
	for (;; text++) {
		if (*text == '.' && !point && isdigit((u8)text[1])) {
			point = true;
			continue;
		}
		if (!isdigit((u8)*text))
			return any ? text : NULL;
		any = true;
		if (__builtin_mul_overflow(amount->digits, 10, &amount->digits) ||
		    __builtin_add_overflow(amount->digits, *text - '0', &amount->digits) ||
		    (point && __builtin_mul_overflow(amount->divisor, 10, &amount->divisor)))
			return NULL;
	}
}

/* Rounds up, so that a tiny amount does not become "none". */
static bool scale_amount(const struct amount *amount, u64 unit, u64 *value)
{
	unsigned __int128 scaled = (unsigned __int128)amount->digits * unit;

	scaled = (scaled + amount->divisor - 1) / amount->divisor;
	*value = (u64)scaled;
	return scaled <= INT64_MAX;
}

bool parse_u64(const char *text, u64 *value)
{
	struct amount amount;

	text = parse_amount(text, &amount);
	*value = amount.digits;
	return text && !*text && amount.divisor == 1;
}

bool parse_size(const char *text, u64 *bytes)
{
	static const char prefixes[] = "KMGT";
	const char *prefix;
	struct amount amount;
	u64 unit = 1;

	text = parse_amount(text, &amount);
	if (!text)
		return false;
	text += *text == ' ' && text[1];
	prefix = *text ? strchr(prefixes, toupper((u8)*text)) : NULL;
	if (prefix) {
		unit <<= 10 * (prefix - prefixes + 1);
		text += 1 + (tolower((u8)text[1]) == 'i');
	} else if (amount.divisor != 1) {
		return false;
	}
	text += tolower((u8)*text) == 'b';
	return !*text && scale_amount(&amount, unit, bytes);
}

bool parse_time(const char *text, bool bare_seconds, u64 *ns)
{
	static const struct {
		const char *name;
		u64 ns;
	} units[] = {
		{ "ns", 1 },
		{ "us", NSEC_PER_USEC },
		{ "\u00b5s", NSEC_PER_USEC },
		{ "\u03bcs", NSEC_PER_USEC },
		{ "ms", NSEC_PER_MSEC },
		{ "s", NSEC_PER_SEC },
		{ "m", 60 * NSEC_PER_SEC },
		{ "min", 60 * NSEC_PER_SEC },
		{ "h", 3600 * NSEC_PER_SEC },
		{ "d", 86400 * NSEC_PER_SEC },
	};
	struct amount amount;
	size_t i;

	text = parse_amount(text, &amount);
	if (!text)
		return false;
	if (!*text)
		return bare_seconds && amount.divisor == 1 &&
		       scale_amount(&amount, NSEC_PER_SEC, ns);
	text += *text == ' ';
	for (i = 0; i < ARRAY_SIZE(units); i++)
		if (!strcmp(text, units[i].name))
			return scale_amount(&amount, units[i].ns, ns);
	return false;
}

char digit_groups[DIGIT_GROUPS_SIZE];

static __attribute__((__constructor__)) void digit_groups_init(void)
{
	char *to = digit_groups;

	for (int value = 0; value < 1000; value++) {
		*to++ = '.';
		*to++ = (char)('0' + value / 100);
		*to++ = (char)('0' + value / 10 % 10);
		*to++ = (char)('0' + value % 10);
	}
}

char *put_decimal(char *to, u64 value)
{
	u16 groups[6];
	size_t count = 0;

	for (; value >= 1000; value /= 1000)
		groups[count++] = value % 1000;
	to = digits_put_first(to, value);
	while (count)
		to = digits_put_group(to, groups[--count]);
	return to;
}

char *put_ms(char *to, u64 ns)
{
	return digits_put_ms(to, ns);
}

char *put_wall(char *to, u64 wall_ns, int utc_offset)
{
	time_t local = (time_t)(wall_ns / NSEC_PER_SEC) + utc_offset;
	unsigned int minutes = labs((long)utc_offset) / 60 % 6000;
	struct tm tm = { 0 };

	gmtime_r(&local, &tm);
	to += strftime(to, NUMBER_SIZE / 2, "%Y-%m-%dT%H:%M:%S", &tm);
	return to + snprintf(to, NUMBER_SIZE / 2, ".%06llu%c%02u:%02u",
			     wall_ns % NSEC_PER_SEC / NSEC_PER_USEC, utc_offset < 0 ? '-' : '+',
			     minutes / 60, minutes % 60);
}

struct short_text ms_text(u64 ns)
{
	struct short_text result;

	*put_ms(result.text, ns) = '\0';
	return result;
}

struct short_text span_text(u64 ns)
{
	static const char *const units[] = { "us", "ms", "s" };
	double value = (double)ns / NSEC_PER_USEC;
	struct short_text result;
	size_t i;

	for (i = 0; value >= 999.5 && i < ARRAY_SIZE(units) - 1; i++)
		value /= 1000;
	snprintf(result.text, sizeof(result.text), "%.*f %s", i && value < 99.95, value, units[i]);
	return result;
}

static double fraction(u64 part, u64 whole)
{
	return whole ? (double)min_u64(part, whole) / (double)whole : 0;
}

struct short_text fraction_text(u64 part, u64 whole)
{
	struct short_text result;

	snprintf(result.text, sizeof(result.text), "%.6f", fraction(part, whole));
	return result;
}

struct short_text share_text(u64 part, u64 whole)
{
	double percent = 100 * fraction(part, whole);
	struct short_text result = { "<1%" };

	if (!percent || percent > 0.5)
		snprintf(result.text, sizeof(result.text), "%.0f%%", percent);
	return result;
}

struct short_text time_of_day_text(u64 wall_ns, int utc_offset)
{
	struct short_text whole, result;

	*put_wall(whole.text, wall_ns, utc_offset) = '\0';
	snprintf(result.text, sizeof(result.text), "%.12s", (strchr(whole.text, 'T') ?: "T?") + 1);
	return result;
}

struct short_text size_text(u64 bytes)
{
	static const char prefixes[] = "KMGTPE";
	double value = (double)bytes / 1024;
	struct short_text result;
	size_t i;

	for (i = 0; value >= 1023.95; i++)
		value /= 1024;
	if (bytes < 1024)
		snprintf(result.text, sizeof(result.text), "%llu B", bytes);
	else
		snprintf(result.text, sizeof(result.text), "%.1f %ciB", value, prefixes[i]);
	return result;
}

u64 clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}
