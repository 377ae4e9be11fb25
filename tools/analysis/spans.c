// SPDX-License-Identifier: GPL-2.0
/* Cuts a thread's calls into spans that nest strictly, as other tools need them to. */
#include "analysis/spans.h"

static void span_open(const struct span_hooks *hooks, struct thread_node *thread,
		      struct call_node *span, const struct record_hit *hit)
{
	span->is_span = true;
	span->outer = thread->top;
	thread->top = span;
	thread->first_ns = min_u64(thread->first_ns, span->start_ns);
	thread->last_ns = max_u64(thread->last_ns, span->start_ns);
	if (hooks->open)
		hooks->open(hooks->data, thread, hit);
}

static void span_close(const struct span_hooks *hooks, struct thread_node *thread, u64 end_ns,
		       const struct record_hit *call)
{
	struct call_node *span = thread->top;

	end_ns = max_u64(end_ns, thread->last_ns);
	thread->last_ns = end_ns;
	thread->tangled |= !call;
	hooks->close(hooks->data, thread, end_ns, call);
	span->is_span = false;
	thread->top = span->outer;
	*(thread->top ? &thread->top->inner_ns : &thread->outer_ns) += end_ns - span->start_ns;
}

void spans_cut(const struct span_hooks *hooks, struct thread_node *thread, u16 depth, u64 end_ns)
{
	while (thread->top && thread->top->depth >= depth)
		span_close(hooks, thread, end_ns, NULL);
}

void spans_enter(const struct span_hooks *hooks, struct thread_node *thread, struct call_node *node,
		 const struct record_hit *enter)
{
	spans_cut(hooks, thread, enter->depth, enter->start_ns);
	if (node)
		span_open(hooks, thread, node, enter);
}

/* A call that has no open span still nests if it holds none of the earlier spans, or all. */
static bool spans_add_whole(const struct span_hooks *hooks, struct thread_node *thread,
			    const struct record_hit *call)
{
	bool holds_none = call->start_ns >= thread->last_ns;
	bool holds_all = !thread->top && !thread->tangled && call->start_ns < thread->first_ns;
	struct call_node span;

	if (call->end == CALL_ENTRY || (call->flags & HIT_NO_START) || (!holds_none && !holds_all))
		return false;
	call_node_init(&span, thread->top, call);
	if (!holds_none) {
		span.inner_ns = thread->outer_ns;
		thread->outer_ns = 0;
	}
	span_open(hooks, thread, &span, call);
	span_close(hooks, thread, call->rec.time_ns, call);
	return true;
}

void spans_leave(const struct span_hooks *hooks, struct thread_node *thread, struct call_node *node,
		 const struct record_hit *call)
{
	if (node && node->is_span) {
		while (thread->top != node)
			span_close(hooks, thread, call->rec.time_ns, NULL);
		span_close(hooks, thread, call->rec.time_ns, call);
	} else if (!spans_add_whole(hooks, thread, call) && hooks->instant) {
		hooks->instant(hooks->data, thread, call);
	}
}
