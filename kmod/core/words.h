/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Small structures, a word at a time. The compiler would use a call or a string instruction, and
 * those are slow to start. Each size is a constant multiple of 8.
 */
#ifndef IOTRACE_CORE_WORDS_H
#define IOTRACE_CORE_WORDS_H

#include <linux/compiler.h>
#include <linux/types.h>

static __always_inline void iotrace_words_clear(void *start, size_t size)
{
	u64 *words = start;
	unsigned int i;

#pragma GCC unroll 32
	for (i = 0; i < size / sizeof(u64); i++)
		WRITE_ONCE(words[i], 0);
}

static __always_inline bool iotrace_words_differ(const void *a, const void *b, size_t size)
{
	const u64 *these = a, *those = b;
	unsigned int i;
	u64 differ = 0;

#pragma GCC unroll 32
	for (i = 0; i < size / sizeof(u64); i++)
		differ |= these[i] ^ those[i];
	return differ;
}

#endif
