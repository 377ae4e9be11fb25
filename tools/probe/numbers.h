/* SPDX-License-Identifier: GPL-2.0 */
/* Numbers of the sizes that a hit's values do not have, as those that it does. */
#ifndef PROBE_NUMBERS_H
#define PROBE_NUMBERS_H

#include "event/args.h"

/* Each gives an ARG_WORD if no other kind can hold the number. Its text is then in @scratch. */
#define NUMBER_TEXT_SIZE 64

/* @words has the low word, and then the high one. A float of 16 bytes is a long double. */
struct arg number_of_float(const u64 words[2], size_t size, char scratch[NUMBER_TEXT_SIZE]);
struct arg number_of_wide(const u64 words[2], bool is_signed, char scratch[NUMBER_TEXT_SIZE]);
/*
 * On x86-64 a _Float128 has the size of a long double. Whether these bytes, which are one of the two,
 * have a likely exponent where the latter has its padding.
 */
bool number_may_be_quadruple(const u64 words[2]);

#endif
