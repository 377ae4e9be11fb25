/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows the current task's pointers, at a bounded cost. With interrupts and page faults off. Each
 * read is charged to a budget, and none succeeds once that is spent, so a loop that reads ends
 * whatever it finds.
 */
#ifndef IOTRACE_CORE_READER_H
#define IOTRACE_CORE_READER_H

#include <linux/mm.h>
#include <linux/uaccess.h>

#include "core/peek.h"

/* Zero it, and set the budget. */
struct iotrace_reader {
	int budget;
	struct iotrace_peek_cache checked;
};

/* The slow paths of what follows. */
bool iotrace_reader_check(struct iotrace_reader *reader, u64 from, u32 size);
bool iotrace_reader_copy(struct iotrace_reader *reader, void *to, u64 from, u32 size);
bool iotrace_reader_gather(struct iotrace_reader *reader, u64 *to, u64 from, u32 size,
			   const u8 *offsets, u32 count);

static __always_inline unsigned long *iotrace_reader_slot(struct iotrace_reader *reader, u64 at)
{
	return &reader->checked.pages[(at >> PAGE_SHIFT) % ARRAY_SIZE(reader->checked.pages)];
}

/* If this succeeds, call no function until user_access_end(). */
static __always_inline bool iotrace_reader_open(struct iotrace_reader *reader, u64 from, u32 size)
{
	return likely(--reader->budget >= 0) &&
	       (*iotrace_reader_slot(reader, from) == ((from + size - 1) | ~PAGE_MASK) ||
		iotrace_reader_check(reader, from, size)) &&
	       user_access_begin((const void __user *)(unsigned long)from, size);
}

/* Reads from one word up to a page of them. */
static __always_inline bool iotrace_read_words(struct iotrace_reader *reader, u64 *to, u64 from,
					       u32 count)
{
	const u64 __user *at = (const u64 __user *)(unsigned long)from;
	u64 *end = to + count;

	if (!iotrace_reader_open(reader, from, count * sizeof(u64)))
		return iotrace_reader_copy(reader, to, from, count * sizeof(u64));
	for (; to < end; to++, at++)
		unsafe_get_user(*to, at, fault);
	user_access_end();
	return true;
fault:
	user_access_end();
	return false;
}

/* Reads a word at each of @count offsets. All lie within the @size bytes at @from, 256 at most. */
static __always_inline bool iotrace_read_members(struct iotrace_reader *reader, u64 *to, u64 from,
						 u32 size, const u8 *offsets, u32 count)
{
	const void __user *object = (const void __user *)(unsigned long)from;
	u32 i;

	if (!iotrace_reader_open(reader, from, size))
		return iotrace_reader_gather(reader, to, from, size, offsets, count);
#pragma GCC unroll 8
	for (i = 0; i < count; i++)
		unsafe_get_user(to[i], (const u64 __user *)(object + offsets[i]), fault);
	user_access_end();
	return true;
fault:
	user_access_end();
	return false;
}

/* 0 if it cannot be read. */
static inline u64 iotrace_read_word(struct iotrace_reader *reader, u64 from)
{
	u64 word;

	return iotrace_read_words(reader, &word, from, 1) ? word : 0;
}

static inline bool iotrace_may_be_pointer(u64 word)
{
	return word >= SZ_64K && word < BIT_ULL(56) && IS_ALIGNED(word, sizeof(u64));
}

#endif
