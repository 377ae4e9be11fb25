// SPDX-License-Identifier: GPL-2.0
/* Cuts a thread's calls into slices that nest strictly, as other tools need them to. */
#include "analysis/slices.h"

static void slice_open(const struct slice_hooks *hooks, struct thread_node *thread,
		       struct call_node *slice, const struct record_hit *hit)
{
	slice->is_slice = true;
	slice->outer = thread->top;
	thread->top = slice;
	thread->first_ns = min_u64(thread->first_ns, slice->start_ns);
	thread->last_ns = max_u64(thread->last_ns, slice->start_ns);
	if (hooks->open)
		hooks->open(hooks->data, thread, hit);
}

static void slice_close(const struct slice_hooks *hooks, struct thread_node *thread, u64 end_ns,
			const struct record_hit *call)
{
	struct call_node *slice = thread->top;

	end_ns = max_u64(end_ns, thread->last_ns);
	thread->last_ns = end_ns;
	thread->tangled |= !call;
	hooks->close(hooks->data, thread, end_ns, call);
	slice->is_slice = false;
	thread->top = slice->outer;
	*(thread->top ? &thread->top->inner_ns : &thread->outer_ns) += end_ns - slice->start_ns;
}

void slices_cut(const struct slice_hooks *hooks, struct thread_node *thread, u16 depth, u64 end_ns)
{
	while (thread->top && thread->top->depth >= depth)
		slice_close(hooks, thread, end_ns, NULL);
}

void slices_enter(const struct slice_hooks *hooks, struct thread_node *thread,
		  struct call_node *node, const struct record_hit *enter)
{
	slices_cut(hooks, thread, enter->depth, enter->start_ns);
	if (node)
		slice_open(hooks, thread, node, enter);
}

/* A call that has no open slice still nests if it holds none of the earlier slices, or all. */
static bool slices_add_whole(const struct slice_hooks *hooks, struct thread_node *thread,
			     const struct record_hit *call)
{
	bool holds_none = call->start_ns >= thread->last_ns;
	bool holds_all = !thread->top && !thread->tangled && call->start_ns < thread->first_ns;
	struct call_node slice;

	if (call->end == CALL_ENTRY || (call->flags & (HIT_NO_START | HIT_KEYED)) ||
	    (!holds_none && !holds_all))
		return false;
	call_node_init(&slice, thread->top, call);
	if (!holds_none) {
		slice.inner_ns = thread->outer_ns;
		thread->outer_ns = 0;
	}
	slice_open(hooks, thread, &slice, call);
	slice_close(hooks, thread, call->rec.time_ns, call);
	return true;
}

void slices_leave(const struct slice_hooks *hooks, struct thread_node *thread,
		  struct call_node *node, const struct record_hit *call)
{
	if (node && node->is_slice) {
		while (thread->top != node)
			slice_close(hooks, thread, call->rec.time_ns, NULL);
		slice_close(hooks, thread, call->rec.time_ns, call);
	} else if (!slices_add_whole(hooks, thread, call) && hooks->instant) {
		hooks->instant(hooks->data, thread, call);
	}
}
