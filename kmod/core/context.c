// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/sched/task_stack.h>

#include "arch/arch.h"
#include "core/context.h"
#include "core/filter.h"
#include "core/irq.h"
#include "core/lua.h"
#include "core/mirror.h"
#include "core/names.h"
#include "core/python.h"
#include "core/reader.h"
#include "core/stack.h"

/* What the trace does not need is zero. */
struct iotrace_context {
	bool __percpu *is_busy; /* that CPU is reading stacks, and so its readers are in use */
	struct iotrace_lua lua;
	struct python_walk __percpu *python;
	struct iotrace_memo __percpu *memos; /* for both of those */
	struct iotrace_mirror __percpu *mirrors;
};

static struct iotrace_context *context_of(const struct iotrace_trace *trace)
{
	return iotrace_source_state(trace, IOTRACE_CONTEXT_SOURCE, struct iotrace_context);
}

struct iotrace_lua *iotrace_context_lua(const struct iotrace_trace *trace)
{
	return &context_of(trace)->lua;
}

/* In a reader's context. A reader may use all of its first slice, so a pause comes before each. */
static __always_inline void context_read(struct iotrace_trace *trace, struct iotrace_ring *ring,
					 u64 id, bool may_pause)
{
	struct iotrace_context *context = context_of(trace);
	struct iotrace_memo *memo = context->memos ? this_cpu_ptr(context->memos) : NULL;

	if (trace->config->flags & IOTRACE_F_LUA_STACKS) {
		if (may_pause)
			iotrace_reader_pause(ring);
		if (!iotrace_lua_write_stack(&context->lua, memo, ring, id, may_pause))
			iotrace_count(trace, context_lost);
	}
	if (context->python) {
		if (may_pause)
			iotrace_reader_pause(ring);
		if (!iotrace_python_write_stack(context->python, memo, ring, id, may_pause))
			iotrace_count(trace, context_lost);
	}
	if (context->mirrors) {
		if (may_pause && memo)
			iotrace_reader_pause(ring);
		iotrace_mirror_copy(trace, this_cpu_ptr(context->mirrors), ring, id, may_pause);
	}
}

static __always_inline u64 context_begin(struct iotrace_trace *trace, struct iotrace_ring *ring,
					 bool may_pause)
{
	bool __percpu *is_busy = context_of(trace)->is_busy;
	u64 id = iotrace_new_id(trace);

	/* An interrupt that comes in a pause has no stacks of its own. */
	if (!is_busy || __this_cpu_read(*is_busy) ||
	    !iotrace_arch_has_user_stack(task_pt_regs(current)))
		return id;
	__this_cpu_write(*is_busy, true);
	preempt_disable();
	pagefault_disable();
	context_read(trace, ring, id, may_pause);
	pagefault_enable();
	preempt_enable();
	__this_cpu_write(*is_busy, false);
	return id;
}

u64 iotrace_context_begin(struct iotrace_trace *trace, struct iotrace_ring *ring)
{
	return context_begin(trace, ring, iotrace_irq_may_pause(trace));
}

void iotrace_context_end(struct iotrace_trace *trace, struct iotrace_ring *ring, u64 id)
{
	struct iotrace_mirror __percpu *mirrors = context_of(trace)->mirrors;

	if (mirrors) {
		if (this_cpu_ptr(mirrors)->ticket == id)
			iotrace_mirror_write(trace, this_cpu_ptr(mirrors), ring);
	} else if (trace->config->stack_size >= IOTRACE_REC_ALIGN &&
		   iotrace_arch_has_user_stack(task_pt_regs(current))) {
		iotrace_stack_write(trace, ring, id);
	}
}

/* Returns the ID, or 0. */
static u64 context_write(struct iotrace_trace *trace, struct iotrace_ring *ring,
			 enum iotrace_rec_type type, bool may_pause)
{
	u64 id = context_begin(trace, ring, may_pause);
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
	context_write(trace, ring, IOTRACE_REC_TICKET, true);
}

u64 iotrace_context_write(struct iotrace_trace *trace, enum iotrace_rec_type type)
{
	struct iotrace_ring *ring = iotrace_ring_begin(trace->buffers);
	u64 id = context_write(trace, ring, type, iotrace_irq_may_pause(trace));

	iotrace_ring_end(ring);
	return id;
}

u64 iotrace_context_defer(struct iotrace_trace *trace)
{
	if (!iotrace_arch_has_user_stack(task_pt_regs(current)) ||
	    !iotrace_filter_wants_context(trace))
		return 0;
	return iotrace_context_write(trace, IOTRACE_REC_DEFERRED);
}

static bool context_has_mirrors(const struct iotrace_config *config)
{
	return config->stack_size && (config->flags & IOTRACE_F_MIRROR);
}

static bool context_has_memos(const struct iotrace_config *config)
{
	return config->flags & (IOTRACE_F_LUA_STACKS | IOTRACE_F_PYTHON);
}

static u64 context_memory(const struct iotrace_config *config)
{
	return iotrace_lua_memory(config) +
	       (context_has_memos(config) ? iotrace_memos_memory() : 0) +
	       (config->flags & IOTRACE_F_PYTHON ? iotrace_python_memory() : 0) +
	       (context_has_mirrors(config) ? iotrace_mirrors_memory(config) : 0);
}

static int context_init(struct iotrace_trace *trace, struct netlink_ext_ack *extack)
{
	const struct iotrace_config *config = trace->config;
	struct iotrace_context *context = context_of(trace);

	if (iotrace_config_has_stacks(config)) {
		context->is_busy = alloc_percpu(bool);
		if (!context->is_busy)
			return -ENOMEM;
	}
	if (config->flags & IOTRACE_F_PYTHON) {
		context->python = iotrace_python_create();
		if (!context->python)
			return -ENOMEM;
	}
	if (context_has_memos(config)) {
		context->memos = iotrace_memos_create();
		if (!context->memos)
			return -ENOMEM;
	}
	if (context_has_mirrors(config)) {
		context->mirrors = iotrace_mirrors_create(config);
		if (!context->mirrors)
			return -ENOMEM;
	}
	return iotrace_lua_init(&context->lua, config);
}

static void context_deinit(struct iotrace_trace *trace)
{
	struct iotrace_context *context = context_of(trace);

	iotrace_lua_deinit(&context->lua);
	iotrace_mirrors_destroy(context->mirrors);
	iotrace_memos_destroy(context->memos);
	free_percpu(context->python);
	free_percpu(context->is_busy);
}

const struct iotrace_source iotrace_context_source = {
	.features = IOTRACE_HAS_ARCH ? IOTRACE_FEATURE_LUA_EXTRAS | IOTRACE_FEATURE_LUA_ENDS |
					       IOTRACE_FEATURE_MIRROR :
				       0,
	.memory = context_memory,
	.init = context_init,
	.deinit = context_deinit,
};
