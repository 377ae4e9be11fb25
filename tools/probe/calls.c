// SPDX-License-Identifier: GPL-2.0
#include <utlist.h>

#include "base/error.h"
#include "event/args.h"
#include "probe/hit_record.h"

/* Stack pointers that are further apart than this are taken to be on two stacks. */
#define STACK_REACH (8U << 20)

struct frame {
	struct frame *caller;
	struct point *point;
	u64 stack;
	u32 length; /* of the hit, without its padding */
	bool looping;
	struct record_hit hit[];
};

struct call_stack {
	struct call_stack *prev, *next; /* among the parked, the latest first */
	struct frame *top;
	u32 depth;	/* of the next call */
	u64 saved;	/* the stack pointer with which a switch brings it back */
	u64 resumed;	/* of a coroutine, the one with which it last went on; else 0 */
	bool is_detour; /* no switch was seen to it, so it ends with its last frame */
};

struct call_thread {
	u32 key;
	UT_hash_handle hh;
	struct call_stack *current, *parked;
	size_t nr_parked;
};

static noinline struct call_thread *calls_look_up(struct calls *calls, u32 tid)
{
	calls->last_thread = table_find(calls->threads, tid);
	return calls->last_thread;
}

static struct call_thread *calls_find(struct calls *calls, u32 tid)
{
	struct call_thread *last = calls->last_thread;

	if (likely(last && last->key == tid))
		return last;
	return calls->threads ? calls_look_up(calls, tid) : NULL;
}

static noinline int calls_thread(struct calls *calls, u32 tid, struct call_thread **found)
{
	struct call_thread *thread = calls_find(calls, tid);

	*found = thread;
	if (thread)
		return 0;
	thread = calloc(1, sizeof(*thread));
	if (!thread)
		return fail_memory();
	thread->key = tid;
	thread->current = calloc(1, sizeof(*thread->current));
	*found = thread;
	if (thread->current && table_add(calls->threads, thread))
		return 0;
	free(thread->current);
	free(thread);
	return fail_memory();
}

static void stack_pop(struct calls *calls, struct call_stack *stack)
{
	struct frame *frame = stack->top;

	stack->top = frame->caller;
	stack->depth--;
	calls->bytes -= sizeof(*frame) + frame->length;
	spares_put(&calls->spares, frame);
}

static noinline int frame_put_with_results(struct calls *calls, const struct frame *frame,
					   const struct moment *moment)
{
	union record_space space;
	u8 *end = hit_add_args(mempcpy(&space, frame->hit, frame->length), moment);

	return hit_put(calls->stream, (void *)&space, end, frame->point);
}

/* Ends the innermost call at @when. @moment is its exit, or NULL. */
static int stack_close(struct calls *calls, struct call_stack *stack,
		       const struct iotrace_rec *when, enum call_end how,
		       const struct moment *moment)
{
	struct frame *frame = stack->top;
	struct record_hit *hit = frame->hit;
	int err;

	hit->rec = *when;
	hit->rec.type = RECORD_CALL;
	hit->end = how;
	if (moment && moment->args_end != moment->args)
		err = frame_put_with_results(calls, frame, moment);
	else
		err = hit_put(calls->stream, hit, (u8 *)hit + frame->length, frame->point);
	stack_pop(calls, stack);
	return err;
}

/* Closes the frames whose stack pointer is below @above. */
static noinline int stack_unwind(struct calls *calls, struct call_stack *stack, u64 above,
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
	return frame && frame->stack == moment->stack && frame->point == moment->point;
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

static int thread_drop_parked(struct calls *calls, struct call_thread *thread,
			      struct call_stack *stack, const struct iotrace_rec *when,
			      enum call_end how)
{
	int err = stack_unwind(calls, stack, UINT64_MAX, when, how);

	DL_DELETE(thread->parked, stack);
	thread->nr_parked--;
	stack_destroy(calls, stack);
	return err;
}

/* Goes on with the parked stack @next, or with NULL a new one, inside the present call. */
static noinline int thread_change_stack(struct calls *calls, struct call_thread *thread,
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
		DL_DELETE(thread->parked, next);
		thread->nr_parked--;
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
	DL_FOREACH(thread->parked, stack)
	{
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

/* Finds the stack that @moment is on, and closes the frames that are below it. */
static noinline int thread_arrive(struct calls *calls, struct call_thread *thread,
				  const struct moment *moment, bool is_entry)
{
	const struct iotrace_rec *when = &moment->probe->rec;
	struct call_stack *stack;
	int err;

	if (!moment->stack)
		return 0;
	err = thread_follow_link(calls, thread, moment);
	stack = thread->current;
	if (!err && stack->top && !stack_is_near(stack, moment->stack)) {
		DL_FOREACH(thread->parked, stack)
		if (stack_is_near(stack, moment->stack))
			break;
		err = thread_change_stack(calls, thread, stack, when);
		thread->current->is_detour |= !stack && thread->parked;
	}
	stack = thread->current;
	return err ?: stack_unwind(calls, stack, moment->stack + is_entry, when, CALL_UNWOUND);
}

static int thread_end_detour(struct calls *calls, struct call_thread *thread,
			     const struct iotrace_rec *when)
{
	if (thread->current->top || !thread->current->is_detour || !thread->parked)
		return 0;
	return thread_change_stack(calls, thread, thread->parked, when);
}

static noinline __flatten int calls_put_alone(struct calls *calls, const struct moment *moment,
					      u16 type, enum call_end how, u64 address)
{
	struct call_thread *thread = calls_find(calls, moment->probe->tid);
	int err = thread ? thread_arrive(calls, thread, moment, how == CALL_ENTRY) : 0;
	union record_space space;
	struct record_hit *hit = (void *)&space;
	u8 *end = hit_init(hit, moment, type, thread ? thread->current->depth : 0);

	if (type == RECORD_USDT) {
		hit->address = address;
	} else {
		hit->end = how;
		hit->flags = how == CALL_ENTRY ? 0 : HIT_NO_START;
	}
	err = err ?: hit_put(calls->stream, hit, end, moment->point);
	return err || !thread ? err : thread_end_detour(calls, thread, &moment->probe->rec);
}

int calls_enter_alone(struct calls *calls, const struct moment *moment)
{
	return calls_put_alone(calls, moment, RECORD_CALL, CALL_ENTRY, 0);
}

int calls_usdt(struct calls *calls, const struct moment *moment, u64 address)
{
	return calls_put_alone(calls, moment, RECORD_USDT, CALL_RETURN, address);
}

static struct frame *calls_top(struct calls *calls, const struct moment *moment)
{
	struct call_thread *thread = calls_find(calls, moment->probe->tid);
	struct frame *top = thread ? thread->current->top : NULL;

	return top && top->stack == moment->stack && top->point == moment->point ? top : NULL;
}

void calls_loop(struct calls *calls, const struct moment *moment)
{
	struct frame *frame = calls_top(calls, moment);

	if (frame)
		frame->looping = true;
}

static int thread_push(struct calls *calls, struct call_thread *thread, const struct moment *moment)
{
	size_t length = sizeof(struct record_hit) + (moment->args_end - moment->args);
	struct frame *frame;
	u8 *end;

	frame = spares_get(&calls->spares, sizeof(*frame) + length + HIT_SLACK);
	if (!frame)
		return fail_memory();
	end = hit_init(frame->hit, moment, RECORD_ENTER, thread->current->depth++);
	frame->caller = thread->current->top;
	frame->point = moment->point;
	frame->stack = moment->stack;
	frame->length = end - (u8 *)frame->hit;
	frame->looping = false;
	thread->current->top = frame;
	calls->bytes += sizeof(*frame) + frame->length;
	return hit_put(calls->stream, frame->hit, end, moment->point);
}

static noinline int calls_enter_anywhere(struct calls *calls, const struct moment *moment)
{
	struct frame *frame = calls_top(calls, moment);
	struct call_thread *thread;
	int err;

	if (frame && frame->looping) {
		frame->looping = false;
		return 0;
	}
	if (calls->bytes > CALLS_BYTES_MAX || !moment->stack)
		return calls_enter_alone(calls, moment);
	err = calls_thread(calls, moment->probe->tid, &thread);
	err = err ?: thread_arrive(calls, thread, moment, true);
	return err ?: thread_push(calls, thread, moment);
}

__flatten int calls_enter(struct calls *calls, const struct moment *moment)
{
	struct call_thread *thread = calls_find(calls, moment->probe->tid);
	const struct frame *top = thread ? thread->current->top : NULL;

	/* Nearly every call is right inside the last, or inside none. */
	if (likely(thread && moment->stack && calls->bytes <= CALLS_BYTES_MAX &&
		   (top ? top->stack - moment->stack - 1 < STACK_REACH :
			  !thread->current->resumed)))
		return thread_push(calls, thread, moment);
	return calls_enter_anywhere(calls, moment);
}

static struct call_stack *thread_find_frame(struct call_thread *thread, const struct moment *moment)
{
	struct call_stack *stack = thread->current;

	if (stack_has(stack, moment))
		return stack;
	DL_FOREACH(thread->parked, stack)
	if (stack_has(stack, moment))
		break;
	return stack;
}

bool calls_is_open(struct calls *calls, const struct moment *moment)
{
	struct call_thread *thread = calls_find(calls, moment->probe->tid);

	return thread && thread_find_frame(thread, moment);
}

static noinline int calls_exit_anywhere(struct calls *calls, const struct moment *moment,
					enum call_end end)
{
	struct call_thread *thread = calls_find(calls, moment->probe->tid);
	struct call_stack *stack = thread ? thread_find_frame(thread, moment) : NULL;
	const struct iotrace_rec *when = &moment->probe->rec;
	int err = 0;

	if (!stack)
		return calls_put_alone(calls, moment, RECORD_CALL, end, 0);
	if (stack != thread->current)
		err = thread_change_stack(calls, thread, stack, when);
	err = err ?: stack_unwind(calls, stack, moment->stack, when, CALL_UNWOUND);
	err = err ?: stack_close(calls, stack, when, end, moment);
	return err ?: thread_end_detour(calls, thread, when);
}

__flatten int calls_exit(struct calls *calls, const struct moment *moment, enum call_end end)
{
	struct call_stack *stack = calls_top(calls, moment) ? calls->last_thread->current : NULL;

	if (likely(stack && !stack->is_detour))
		return stack_close(calls, stack, &moment->probe->rec, end, moment);
	return calls_exit_anywhere(calls, moment, end);
}

int calls_switch(struct calls *calls, const struct moment *moment, u64 saved, u64 next)
{
	struct call_thread *thread;
	struct call_stack *stack;
	int err = calls_thread(calls, moment->probe->tid, &thread);

	err = err ?: thread_follow_link(calls, thread, moment);
	if (err)
		return err;
	thread->current->saved = saved;
	DL_FOREACH(thread->parked, stack)
	if (stack->saved == next)
		break;
	err = thread_change_stack(calls, thread, stack, &moment->probe->rec);
	stack_resume(thread->current, next, !stack);
	return err;
}

int calls_land(struct calls *calls, const struct moment *moment)
{
	struct call_thread *thread = calls_find(calls, moment->probe->tid);
	int err = thread ? thread_arrive(calls, thread, moment, false) : 0;

	return err || !thread ? err : thread_end_detour(calls, thread, &moment->probe->rec);
}

static void thread_destroy(struct calls *calls, struct call_thread *thread)
{
	for (struct call_stack *stack = thread->parked, *next; stack; stack = next) {
		next = stack->next;
		stack_destroy(calls, stack);
	}
	stack_destroy(calls, thread->current);
	table_remove(calls->threads, thread);
	calls->last_thread = NULL;
	free(thread);
}

static int thread_close(struct calls *calls, struct call_thread *thread, u64 time_ns,
			enum call_end how)
{
	struct iotrace_rec when = { .cpu = RECORD_NO_CPU, .time_ns = time_ns };
	int err = stack_unwind(calls, thread->current, UINT64_MAX, &when, how);

	while (!err && thread->parked)
		err = thread_drop_parked(calls, thread, thread->parked, &when, how);
	thread_destroy(calls, thread);
	return err;
}

int calls_leave(struct calls *calls, u32 tid, u64 time_ns)
{
	struct call_thread *thread = calls_find(calls, tid);

	return thread ? thread_close(calls, thread, time_ns, CALL_UNWOUND) : 0;
}

int calls_end(struct calls *calls, u64 time_ns)
{
	int err = 0;

	while (!err && calls->threads)
		err = thread_close(calls, calls->threads, time_ns, CALL_OPEN);
	return err;
}

void calls_deinit(struct calls *calls)
{
	while (calls->threads)
		thread_destroy(calls, calls->threads);
	spares_deinit(&calls->spares);
}

struct name_ref *calls_innermost(struct calls *calls, u32 tid)
{
	struct call_thread *thread = calls_find(calls, tid);

	return thread && thread->current->top ? &thread->current->top->point->name : NULL;
}

u32 calls_depth(struct calls *calls, u32 tid)
{
	struct call_thread *thread = calls_find(calls, tid);

	return thread ? thread->current->depth : 0;
}
