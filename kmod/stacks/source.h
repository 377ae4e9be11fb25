/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The source of the stacks that a record names by a number: those of the kernel, and those of
 * programs whose I/O another thread submits later. It has no events of its own.
 */
#ifndef IOTRACE_STACKS_SOURCE_H
#define IOTRACE_STACKS_SOURCE_H

#include <linux/siphash.h>

#include "core/source.h"

#define IOTRACE_STACKS_SOURCE 5

/* What the trace does not need is zero. Constant once it is set up, but for the tables. */
struct iotrace_stacks {
	struct iotrace_cache places; /* place.c's, as is the next */
	siphash_key_t secret;
	struct iotrace_cache dirtiers; /* dirtier.c's */
	struct iotrace_cache works;    /* uring.c's */
};

extern const struct iotrace_source iotrace_stacks_source;

static __always_inline struct iotrace_stacks *iotrace_stacks(const struct iotrace_trace *trace)
{
	return iotrace_source_state(trace, IOTRACE_STACKS_SOURCE, struct iotrace_stacks);
}

#endif
