// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/sched/task_stack.h>

#include "arch/arch.h"
#include "core/context.h"
#include "core/filter.h"
#include "core/lua.h"
#include "core/names.h"
#include "core/python.h"
#include "core/stack.h"

u64 iotrace_context_begin(struct iotrace_trace *trace, struct iotrace_ring *ring)
{
	u64 id = iotrace_new_id(trace);

	if ((trace->config->flags & IOTRACE_F_LUA_STACKS) &&
	    !iotrace_lua_write_stack(trace, ring, id))
		iotrace_count(trace, context_lost);
	if ((trace->config->flags & IOTRACE_F_PYTHON) && !iotrace_python_write_stack(ring, id))
		iotrace_count(trace, context_lost);
	return id;
}

void iotrace_context_end(struct iotrace_trace *trace, struct iotrace_ring *ring, u64 id)
{
	iotrace_stack_write(trace, ring, id);
}

/* Returns the ID, or 0. */
static u64 context_write(struct iotrace_trace *trace, struct iotrace_ring *ring,
			 enum iotrace_rec_type type)
{
	u64 id = iotrace_context_begin(trace, ring);
	struct iotrace_rec_ticket *rec =
		iotrace_ring_reserve(ring, sizeof(*rec), IOTRACE_RANK_EVENT);

	if (!rec) {
		iotrace_count(trace, context_lost);
		return 0;
	}
	*rec = (typeof(*rec)){ .ticket = id, .pid = current->tgid, .tid = current->pid };
	iotrace_ring_commit(ring, type, sizeof(*rec));
	iotrace_context_end(trace, ring, id);
	return id;
}

void iotrace_context_ahead(struct iotrace_trace *trace, struct iotrace_ring *ring)
{
	context_write(trace, ring, IOTRACE_REC_TICKET);
}

u64 iotrace_context_defer(struct iotrace_trace *trace)
{
	struct iotrace_ring *ring;
	u64 id;

	if (!iotrace_arch_has_user_stack(task_pt_regs(current)) ||
	    !iotrace_filter_wants_context(trace))
		return 0;
	ring = iotrace_ring_begin(trace->buffers);
	id = context_write(trace, ring, IOTRACE_REC_DEFERRED);
	iotrace_ring_end(ring);
	return id;
}
