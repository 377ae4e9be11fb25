/* SPDX-License-Identifier: GPL-2.0 */
/* User stacks for a trace with IOTRACE_F_MIRROR, as iotrace_mirror.h describes them. */
#ifndef IOTRACE_CORE_MIRROR_H
#define IOTRACE_CORE_MIRROR_H

#include <linux/iotrace_mirror.h>

#include "core/peek.h"
#include "core/trace.h"

/* Each CPU has one, which only it uses. */
struct iotrace_mirror {
	void *data;
	struct iotrace_mirror_state state;
	struct iotrace_peek_cache tables;

	/* Of the stack that was copied last. */
	u64 ticket;
	u32 at, bytes;
	bool is_cut;  /* for want of room */
	u32 nr_holes; /* how many words of the next are in use */
	u64 holes[IOTRACE_MAX_STACK_DEPTH / IOTRACE_MIRROR_BLOCK / 64 + 1];
};

/* Process context. These take NULL, or give it for want of memory. */
u64 iotrace_mirrors_memory(const struct iotrace_config *config);
struct iotrace_mirror __percpu *iotrace_mirrors_create(const struct iotrace_config *config);
void iotrace_mirrors_destroy(struct iotrace_mirror __percpu *mirrors);

/*
 * For context.c, in a task that has a user stack. The first copies that, in a reader's context, and
 * with @may_pause lets interrupts in between its pieces. The second writes the MIRRORED.
 */
void iotrace_mirror_copy(struct iotrace_trace *trace, struct iotrace_mirror *mirror,
			 struct iotrace_ring *ring, u64 ticket, bool may_pause);
void iotrace_mirror_write(struct iotrace_trace *trace, struct iotrace_mirror *mirror,
			  struct iotrace_ring *ring);

#endif
