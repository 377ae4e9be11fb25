// SPDX-License-Identifier: GPL-2.0
/* Which of its stacks a thread is on, across coroutines, signals, exceptions and longjmp. */
#include <utlist.h>

#include "base/error.h"
#include "probe/call_stack.h"
#include "probe/typed.h"

int frame_put_with_results(struct calls *calls, const struct frame *frame,
			   const struct moment *moment)
{
	union record_space space;
	u8 *end = hit_add_args(mempcpy(&space, frame->hit, frame->length), moment);

	return hit_put(calls->stream, (void *)&space, end, frame->point, frame->stacks);
}

/* Closes the frames whose stack pointer is below @above. */
static int stack_unwind(struct calls *calls, struct call_stack *stack, u64 above,
			const struct iotrace_rec *when, enum call_end how)
{
	int err = 0;

	while (!err && stack->top && stack->top->stack < above)
		err = stack_close(calls, stack, when, how, NULL);
	return err;
}

static void stack_destroy(struct calls *calls, struct call_stack *stack)
{
	while (stack->top)
		stack_pop(calls, stack);
	free(stack);
}

static bool stack_has(const struct call_stack *stack, const struct moment *moment)
{
	const struct frame *frame = stack->top;

	while (frame && frame->stack < moment->stack)
		frame = frame->caller;
	return frame && frame->stack == moment->stack &&
	       (frame->point == moment->point || frame->has_jumped);
}

/* Whether the entry @moment is where the call that had its stack pointer has jumped to. */
static bool stack_awaits(const struct call_stack *stack, const struct moment *moment)
{
	const struct frame *top = stack->top;

	return top && top->stack == moment->stack && top->has_jumped &&
	       (!top->tail.callee ||
		!strcmp(top->tail.callee->name.text, moment->point->name.text));
}

static bool stack_is_near(const struct call_stack *stack, u64 pointer)
{
	return stack->top && pointer - stack->top->stack + STACK_REACH < 2ULL * STACK_REACH;
}

static void stack_resume(struct call_stack *stack, u64 pointer, bool is_new)
{
	stack->saved = 0;
	if (is_new || stack->resumed)
		stack->resumed = pointer;
}

static void thread_unpark(struct call_thread *thread, struct call_stack *stack)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is on that list. */
	DL_DELETE(thread->parked, stack);
	thread->nr_parked--;
}

static int thread_drop_parked(struct calls *calls, struct call_thread *thread,
			      struct call_stack *stack, const struct iotrace_rec *when,
			      enum call_end how)
{
	int err = stack_unwind(calls, stack, UINT64_MAX, when, how);

	thread_unpark(thread, stack);
	stack_destroy(calls, stack);
	return err;
}

/* Goes on with the parked stack @next, or with NULL a new one, inside the present call. */
static int thread_change_stack(struct calls *calls, struct call_thread *thread,
			       struct call_stack *next, const struct iotrace_rec *when)
{
	struct call_stack *old = thread->current;
	int err = 0;

	/* A handler that is left for good was left by siglongjmp. */
	if (old->top && (old->top->stack & IOTRACE_SIGNAL_STACK) && !old->saved)
		err = stack_unwind(calls, old, UINT64_MAX, when, CALL_UNWOUND);
	if (err)
		return err;
	if (next) {
		thread_unpark(thread, next);
	} else {
		next = calloc(1, sizeof(*next));
		if (!next)
			return fail_memory();
		next->depth = old->depth;
	}
	thread->current = next;
	DL_PREPEND(thread->parked, old);
	thread->nr_parked++;
	if (!old->top && !old->saved)
		return thread_drop_parked(calls, thread, old, when, CALL_UNWOUND);
	if (thread->nr_parked > CALLS_PARKED_MAX)
		return thread_drop_parked(calls, thread, thread->parked->prev, when, CALL_OPEN);
	return 0;
}

static u64 distance(u64 a, u64 b)
{
	return a > b ? a - b : b - a;
}

/*
 * When a coroutine's function returns, libc switches to its successor unseen. So while a
 * coroutine has no frame, a hit belongs to the context that left off nearest to it.
 */
static int thread_follow_link(struct calls *calls, struct call_thread *thread,
			      const struct moment *moment)
{
	struct call_stack *stack, *nearest = NULL;
	u64 best = thread->current->resumed;
	int err;

	if (!best || thread->current->top)
		return 0;
	for (stack = thread->parked; stack; stack = stack->next) {
		if (stack->saved &&
		    distance(moment->stack, stack->saved) < distance(moment->stack, best)) {
			nearest = stack;
			best = stack->saved;
		}
	}
	if (!nearest)
		return 0;
	err = thread_change_stack(calls, thread, nearest, &moment->probe->rec);
	stack_resume(thread->current, best, false);
	return err;
}

int thread_arrive(struct calls *calls, struct call_thread *thread, const struct moment *moment,
		  bool is_entry)
{
	const struct iotrace_rec *when = &moment->probe->rec;
	struct call_stack *stack;
	int err;

	if (!moment->stack)
		return 0;
	err = thread_follow_link(calls, thread, moment);
	stack = thread->current;
	if (!err && stack->top && !stack_is_near(stack, moment->stack)) {
		for (stack = thread->parked; stack; stack = stack->next)
			if (stack_is_near(stack, moment->stack))
				break;
		err = thread_change_stack(calls, thread, stack, when);
		thread->current->is_detour |= !stack && thread->parked;
	}
	stack = thread->current;
	err = err ?: stack_unwind(calls, stack, moment->stack, when, CALL_UNWOUND);
	if (err || !is_entry || stack_awaits(stack, moment))
		return err;
	return stack_unwind(calls, stack, moment->stack + 1, when, CALL_UNWOUND);
}

int thread_end_detour(struct calls *calls, struct call_thread *thread,
		      const struct iotrace_rec *when)
{
	if (thread->current->top || !thread->current->is_detour || !thread->parked)
		return 0;
	return thread_change_stack(calls, thread, thread->parked, when);
}

static struct call_stack *thread_find_saved(const struct call_thread *thread, u64 saved)
{
	struct call_stack *stack = thread->parked;

	while (stack && stack->saved != saved)
		stack = stack->next;
	return stack;
}

/* Takes over the coroutine that another thread of the process left off at @saved, if one did. */
static struct call_stack *thread_adopt(struct calls *calls, struct call_thread *thread, u64 saved)
{
	for (struct call_thread *other = calls->threads; other; other = other->hh.next) {
		struct call_stack *stack = other != thread && other->pid == thread->pid ?
						   thread_find_saved(other, saved) :
						   NULL;

		if (!stack)
			continue;
		DL_DELETE(other->parked, stack);
		other->nr_parked--;
		DL_PREPEND(thread->parked, stack);
		thread->nr_parked++;
		return stack;
	}
	return NULL;
}

int thread_switch(struct calls *calls, struct call_thread *thread, const struct moment *moment,
		  u64 saved, u64 next)
{
	int err = thread_follow_link(calls, thread, moment);
	struct call_stack *stack;

	if (err)
		return err;
	thread->current->saved = saved;
	stack = thread_find_saved(thread, next) ?: thread_adopt(calls, thread, next);
	err = thread_change_stack(calls, thread, stack, &moment->probe->rec);
	stack_resume(thread->current, next, !stack);
	return err;
}

struct call_stack *thread_find_frame(struct call_thread *thread, const struct moment *moment)
{
	struct call_stack *stack = thread->current;

	if (stack_has(stack, moment))
		return stack;
	for (stack = thread->parked; stack; stack = stack->next)
		if (stack_has(stack, moment))
			break;
	return stack;
}

int thread_uncover(struct calls *calls, struct call_thread *thread, struct call_stack *stack,
		   const struct moment *moment)
{
	const struct iotrace_rec *when = &moment->probe->rec;
	int err = stack == thread->current ? 0 : thread_change_stack(calls, thread, stack, when);

	return err ?: stack_unwind(calls, stack, moment->stack, when, CALL_UNWOUND);
}

static bool results_are_alike(const struct point *a, const struct point *b)
{
	if (a->result && b->result)
		return a->tables == b->tables && typed_values_are_alike(a->result, b->result);
	return a->retval == b->retval && !a->result && !b->result;
}

/* @exit may be that of another function, which may show its result in another way. */
static int stack_return(struct calls *calls, struct call_thread *thread, const struct moment *exit,
			enum call_end how)
{
	const struct frame *frame = thread->current->top;
	const struct point *point = frame->point;
	u8 values[MOMENT_VALUES_SIZE + 1 + sizeof(u64)], *at = values;
	struct moment end = *exit;

	if (point == exit->point || results_are_alike(point, exit->point))
		at = hit_add_args(at, exit);
	else if (point->result && exit->result)
		at = typed_put_result(at, point->tables, point->result, *exit->result);
	else if ((point->retval || point->result) && how == CALL_RETURN)
		at = arg_put_unknown(at, ROLE_RESULT);
	if (thread->id.number && exit->probe->tid != frame->hit->tid)
		at = arg_put_number(at, ROLE_END_TID, ARG_UINT, exit->probe->tid);
	end.args = values;
	end.args_end = at;
	return stack_close(calls, thread->current, &exit->probe->rec, how, &end);
}

int thread_return(struct calls *calls, struct call_thread *thread, const struct moment *moment,
		  enum call_end end)
{
	int err = 0;

	while (!err && thread->current->top && thread->current->top->stack == moment->stack)
		err = stack_return(calls, thread, moment, end);
	return err ?: thread_end_detour(calls, thread, &moment->probe->rec);
}

int thread_unwind_all(struct calls *calls, struct call_thread *thread,
		      const struct iotrace_rec *when, enum call_end how)
{
	int err = stack_unwind(calls, thread->current, UINT64_MAX, when, how);

	while (!err && thread->parked)
		err = thread_drop_parked(calls, thread, thread->parked, when, how);
	return err;
}

int thread_drop_coroutines(struct calls *calls, struct call_thread *thread,
			   const struct iotrace_rec *when)
{
	int err = 0;

	for (struct call_stack *stack = thread->parked, *next; stack && !err; stack = next) {
		next = stack->next;
		if (stack->saved)
			err = thread_drop_parked(calls, thread, stack, when, CALL_OPEN);
	}
	return err;
}

void thread_destroy_stacks(struct calls *calls, struct call_thread *thread)
{
	for (struct call_stack *stack = thread->parked, *next; stack; stack = next) {
		next = stack->next;
		stack_destroy(calls, stack);
	}
	stack_destroy(calls, thread->current);
	while (thread->spans.top)
		stack_pop(calls, &thread->spans);
}
