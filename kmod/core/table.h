/* SPDX-License-Identifier: GPL-2.0 */
#ifndef IOTRACE_CORE_TABLE_H
#define IOTRACE_CORE_TABLE_H

#include <linux/gfp.h>
#include <linux/vmalloc.h>

/* Process context. Zeroed, and for vfree(). A failure is told to the sender, not to the log. */
static inline void *iotrace_table_alloc(size_t size)
{
	return __vmalloc(size, GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN);
}

/* A table that is searched now and then has a bit for each set that was ever used, since few are. */
static inline size_t iotrace_table_marks_size(u32 sets)
{
	return BITS_TO_LONGS(sets) * sizeof(long);
}

/* Any context. It writes only the first time, so CPUs go on sharing the word. */
static inline void iotrace_table_mark(unsigned long *marks, u32 set)
{
	if (!test_bit(set, marks))
		set_bit(set, marks);
}

#endif
