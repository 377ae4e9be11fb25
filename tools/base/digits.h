/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Decimal digits, three at a time, for text that is written for every event. Each
 * function returns the end of its text, and may overwrite the byte after that.
 */
#ifndef BASE_DIGITS_H
#define BASE_DIGITS_H

#include <string.h>

#include "base/hot.h"
#include "base/units.h"

/* ".000.001.002" and so on. units.c fills it in before main(). */
#define DIGIT_GROUPS_SIZE (4 * 1000 + 1)
extern char digit_groups[DIGIT_GROUPS_SIZE];

/* For these three, @value is below 1000. */
static inline char *digits_put_group(char *to, size_t value)
{
	memcpy(to, &digit_groups[4 * value + 1], 4);
	return to + 3;
}

static inline char *digits_put_first(char *to, size_t value)
{
	if (value < 10) {
		*to = (char)('0' + value);
		return to + 1;
	}
	if (value < 100)
		return mempcpy(to, &digit_groups[4 * value + 2], 2);
	return digits_put_group(to, value);
}

static inline char *digits_put_fraction(char *to, size_t value)
{
	return mempcpy(to, &digit_groups[4 * value], 4);
}

/* As put_decimal(), which it leaves the longest numbers to. */
static inline char *digits_put(char *to, u64 number)
{
	u32 value = number, high = value / 1000;

	if (unlikely(number >= 1000000000))
		return put_decimal(to, number);
	if (value < 1000)
		return digits_put_first(to, value);
	if (value < 1000000)
		to = digits_put_first(to, high);
	else
		to = digits_put_group(digits_put_first(to, high / 1000), high % 1000);
	return digits_put_group(to, value - 1000 * high);
}

/* As put_ms(). */
static inline char *digits_put_ms(char *to, u64 ns)
{
	u64 us = (ns / (NSEC_PER_USEC / 2) + 1) / 2;

	return digits_put_fraction(digits_put(to, us / 1000), us % 1000);
}

#endif
