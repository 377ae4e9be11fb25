/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Captures where the current task is in its program, for any event: its Lua or Python stack and
 * its user stack, as far as the trace asks for them and the task has them. The event's record goes
 * between the two calls, and carries the ID that ties the three together.
 *
 * All run in the task's own context, with interrupts off, within a write to @ring. They take no
 * lock, bring in no page, and count what finds no room as lost context.
 *
 * A deep stack takes long. Where irq.h allows it, interrupts are let in every few thousand
 * instructions, and ring->now moves on.
 */
#ifndef IOTRACE_CORE_CONTEXT_H
#define IOTRACE_CORE_CONTEXT_H

#include "core/source.h"

#define IOTRACE_CONTEXT_SOURCE 6

/* It has no hooks, and only keeps what the functions below need. */
extern const struct iotrace_source iotrace_context_source;

/* Whether an I/O that begins as @op can pass the filter on operations. A write may lend to a flush. */
static inline bool iotrace_context_wants_op(const struct iotrace_trace *trace, enum iotrace_op op)
{
	return trace->config->ops & (BIT(op) | (op == IOTRACE_OP_READ ? 0 : BIT(IOTRACE_OP_FLUSH)));
}

/* Reads the stacks, and writes the LUA record. Returns an ID that is new to the trace, and never 0. */
u64 iotrace_context_begin(struct iotrace_trace *trace, struct iotrace_ring *ring);
/* Writes the STACK or MIRRORED. Leave it out if the event's own record found no room. */
void iotrace_context_end(struct iotrace_trace *trace, struct iotrace_ring *ring, u64 id);
/* Both of those around a TICKET, for a hit that follows and has no place for the ID. That may always pause. */
void iotrace_context_ahead(struct iotrace_trace *trace, struct iotrace_ring *ring);
/* Likewise around a ticket of another @type, as a write of its own. Returns the ID, or 0. */
u64 iotrace_context_write(struct iotrace_trace *trace, enum iotrace_rec_type type);
/* That for a DEFERRED, unless there are no stacks or they are not wanted. */
u64 iotrace_context_defer(struct iotrace_trace *trace);

/* For lua_call.c. */
struct iotrace_lua *iotrace_context_lua(const struct iotrace_trace *trace);

#endif
