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

#endif
