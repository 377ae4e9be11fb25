// SPDX-License-Identifier: GPL-2.0
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "probe/numbers.h"

static struct arg of_double(double value)
{
	struct arg arg = { .kind = ARG_FLOAT };

	memcpy(&arg.number, &value, sizeof(value));
	return arg;
}

static double half_value(u16 bits)
{
	unsigned int exponent = bits >> 10 & 31, fraction = bits & 1023;
	double value =
		(double)(exponent ? (fraction + 1024ULL) << (exponent - 1) : fraction) / (1 << 24);

	if (exponent == 31)
		value = fraction ? NAN : INFINITY;
	return bits >> 15 ? -value : value;
}

/* The double that reads as the float does: 0.1, not 0.10000000149. */
static double float_value(const u64 *bits, char *text)
{
	float narrow;

	memcpy(&narrow, bits, sizeof(narrow));
	for (int digits = FLT_DIG; digits <= FLT_DECIMAL_DIG; digits++) {
		snprintf(text, NUMBER_TEXT_SIZE, "%.*g", digits, (double)narrow);
		if (strtof(text, NULL) == narrow)
			break;
	}
	return strtod(text, NULL);
}

bool number_may_be_quadruple(const u64 words[2])
{
	unsigned int exponent = words[1] >> 48 & 0x7fff;

	return LDBL_MANT_DIG == 64 && exponent >= 0x3fff + DBL_MIN_EXP &&
	       exponent <= 0x3fff + DBL_MAX_EXP;
}

static struct arg of_long_double(const u64 *words, char *text)
{
	long double wide;
	double narrow;
	int digits;

	memcpy(&wide, words, sizeof(wide));
	if (isnan(wide) || (long double)(double)wide == wide)
		return of_double((double)wide);
	for (digits = DBL_DIG; digits <= LDBL_DECIMAL_DIG; digits++) {
		snprintf(text, NUMBER_TEXT_SIZE, "%.*Lg", digits, wide);
		if (strtold(text, NULL) == wide)
			break;
	}
	narrow = strtod(text, NULL);
	if (digits == DBL_DIG && isnormal(narrow))
		return of_double(narrow);
	return (struct arg){ .kind = ARG_WORD, .text = text };
}

struct arg number_of_float(const u64 words[2], size_t size, char scratch[NUMBER_TEXT_SIZE])
{
	switch (size) {
	case sizeof(u16):
		return of_double(half_value(words[0]));
	case sizeof(float):
		return of_double(float_value(words, scratch));
	case sizeof(double):
		return (struct arg){ .kind = ARG_FLOAT, .number = words[0] };
	case sizeof(long double):
		return of_long_double(words, scratch);
	default:
		return (struct arg){ .kind = ARG_HEX, .number = words[0] };
	}
}

struct arg number_of_wide(const u64 words[2], bool is_signed, char scratch[NUMBER_TEXT_SIZE])
{
	__uint128_t rest = (__uint128_t)words[1] << 64 | words[0];
	bool negative = is_signed && (s64)words[1] < 0;
	char *at = scratch + NUMBER_TEXT_SIZE - 1;

	if (!words[1] || (words[1] == UINT64_MAX && negative && (s64)words[0] < 0))
		return (struct arg){ .kind = negative ? ARG_INT : ARG_UINT, .number = words[0] };
	*at = '\0';
	for (rest = negative ? -rest : rest; rest; rest /= 10)
		*--at = (char)('0' + rest % 10);
	if (negative)
		*--at = '-';
	return (struct arg){ .kind = ARG_WORD, .text = at };
}
