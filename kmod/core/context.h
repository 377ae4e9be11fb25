/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Captures where the current task is in its program, for any event: its Lua or Python stack and
 * its user stack, as far as the trace asks for them and the task has them. The event's record goes
 * between the two calls, and carries the ID that ties the three together.
 *
 * All run in the task's own context, within one write to @ring. They take no lock, bring in no
 * page, and count what finds no room as lost context.
 */
#ifndef IOTRACE_CORE_CONTEXT_H
#define IOTRACE_CORE_CONTEXT_H

#include "core/trace.h"

/* Writes the LUA record. Returns an ID that is new to the trace, and never 0. */
u64 iotrace_context_begin(struct iotrace_trace *trace, struct iotrace_ring *ring);
/* Writes the STACK record. Leave it out if the event's own record found no room. */
void iotrace_context_end(struct iotrace_trace *trace, struct iotrace_ring *ring, u64 id);
/* Both of those around a TICKET, for an event that follows and has no place for the ID. */
void iotrace_context_ahead(struct iotrace_trace *trace, struct iotrace_ring *ring);
/* Likewise around a DEFERRED, as a write of its own. Returns the ID, or 0 if there are no stacks. */
u64 iotrace_context_defer(struct iotrace_trace *trace);

#endif
