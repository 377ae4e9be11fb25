/* SPDX-License-Identifier: GPL-2.0 */
/* The time, for handlers. */
#ifndef IOTRACE_CORE_CLOCK_H
#define IOTRACE_CORE_CLOCK_H

#include <linux/ktime.h>
#include <linux/preempt.h>

/*
 * CLOCK_MONOTONIC. A kprobe that is a breakpoint counts as an NMI, though it interrupts only
 * its own function and so never the clock's update. Lockdep cannot tell, and would report the
 * clock's seqcount, so under lockdep such a handler reads the copy that is kept for NMIs.
 */
static __always_inline u64 iotrace_now(void)
{
	if (IS_ENABLED(CONFIG_DEBUG_LOCK_ALLOC) && in_nmi())
		return ktime_get_mono_fast_ns();
	return ktime_get_ns();
}

#endif
