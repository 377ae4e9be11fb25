// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "event/args.h"
#include "probe/call_stack.h"

static noinline struct call_thread *calls_look_up(struct calls *calls, u32 tid)
{
	calls->last_thread = table_find(calls->threads, tid);
	return calls->last_thread;
}

static struct call_thread *calls_find_itself(struct calls *calls, u32 tid)
{
	struct call_thread *last = calls->last_thread;

	if (likely(last && last->key == tid))
		return last;
	return calls->threads ? calls_look_up(calls, tid) : NULL;
}

static struct call_thread *calls_find(struct calls *calls, u32 tid)
{
	struct call_thread *thread = calls_find_itself(calls, tid);

	return thread && unlikely(thread->runs) ? thread->runs : thread;
}

noinline int calls_thread_itself(struct calls *calls, u32 pid, u32 tid, struct call_thread **found)
{
	struct call_thread *thread = calls_find_itself(calls, tid);

	*found = thread;
	if (thread)
		return 0;
	thread = calloc(1, sizeof(*thread));
	if (!thread)
		return fail_memory();
	thread->key = tid;
	thread->pid = pid;
	thread->current = calloc(1, sizeof(*thread->current));
	*found = thread;
	if (thread->current && table_add(calls->threads, thread))
		return 0;
	free(thread->current);
	free(thread);
	return fail_memory();
}

noinline int calls_thread(struct calls *calls, const struct iotrace_rec_probe *probe,
			  struct call_thread **found)
{
	*found = calls_find(calls, probe->tid);
	return *found ? 0 : calls_thread_itself(calls, probe->pid, probe->tid, found);
}

noinline __flatten int calls_put_alone(struct calls *calls, const struct moment *moment, u16 type,
				       enum call_end how, u64 address)
{
	bool is_keyed = moment->point->hit_flags & HIT_KEYED;
	struct call_thread *thread = is_keyed ? NULL : calls_find(calls, moment->probe->tid);
	int err = thread ? thread_arrive(calls, thread, moment,
					 type == RECORD_CALL && how == CALL_ENTRY) :
			   0;
	union record_space space;
	struct record_hit *hit = (void *)&space;
	u8 *end = hit_init(hit, moment, type, thread ? thread_depth(thread) : 0);

	if (thread)
		end = arg_put_coroutine(end, thread->id);
	if (type == RECORD_USDT) {
		hit->address = address;
	} else {
		hit->end = how;
		hit->flags |= how == CALL_ENTRY ? 0 : HIT_NO_START;
	}
	err = err ?: hit_put(calls->stream, hit, end, moment->point, moment->stacks);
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
	err = calls_thread(calls, moment->probe, &thread);
	err = err ?: thread_arrive(calls, thread, moment, true);
	return err ?: thread_push(calls, thread, thread->current, moment);
}

__flatten int calls_enter(struct calls *calls, const struct moment *moment)
{
	struct call_thread *thread = calls_find(calls, moment->probe->tid);
	const struct frame *top = thread ? thread->current->top : NULL;

	/* Nearly every call is right inside the last, or inside none. */
	if (likely(thread && moment->stack && calls->bytes <= CALLS_BYTES_MAX &&
		   (top ? top->stack - moment->stack - 1 < STACK_REACH :
			  !thread->current->resumed)))
		return thread_push(calls, thread, thread->current, moment);
	return calls_enter_anywhere(calls, moment);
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

	if (!stack && moment->point->sites.is_shared)
		return 0;
	if (!stack)
		return calls_put_alone(calls, moment, RECORD_CALL, end, 0);
	return thread_uncover(calls, thread, stack, moment) ?:
		       thread_return(calls, thread, moment, end);
}

__flatten int calls_exit(struct calls *calls, const struct moment *moment, enum call_end end)
{
	const struct frame *top = calls_top(calls, moment);
	struct call_thread *thread = calls->last_thread;

	if (likely(top && !thread->runs && !thread->current->is_detour &&
		   !(top->caller && top->caller->has_jumped)))
		return stack_close(calls, thread->current, &moment->probe->rec, end, moment);
	return calls_exit_anywhere(calls, moment, end);
}

static bool frame_ends_long_run(const struct frame *top)
{
	const struct frame *frame = top;

	for (int i = 0; frame && i < CALLS_JUMPS_MAX; i++)
		frame = frame->caller;
	return frame && frame->stack == top->stack;
}

int calls_tail(struct calls *calls, const struct moment *moment, struct tail_call tail)
{
	struct call_thread *thread = calls_find(calls, moment->probe->tid);
	struct call_stack *stack = thread ? thread_find_frame(thread, moment) : NULL;
	int err;

	if (!stack)
		return calls_exit(calls, moment, CALL_TAIL);
	err = thread_uncover(calls, thread, stack, moment);
	if (!err && frame_ends_long_run(stack->top))
		err = stack_close(calls, stack, &moment->probe->rec, CALL_TAIL, NULL);
	if (err)
		return err;
	frame_end_wait(stack->top);
	stack->top->has_jumped = true;
	stack->top->tail = tail;
	if (tail.lookout)
		tail.lookout->awaited++;
	return 0;
}

bool calls_await(struct calls *calls, const struct moment *moment)
{
	struct call_thread *thread = calls_find(calls, moment->probe->tid);
	const struct call_stack *stack = thread ? thread_find_frame(thread, moment) : NULL;
	const struct frame *frame = stack ? stack->top : NULL;

	while (frame && frame->stack != moment->stack)
		frame = frame->caller;
	return frame && frame->has_jumped && frame->tail.lookout == &moment->point->lookout;
}

int calls_end_tail(struct calls *calls, const struct moment *moment)
{
	struct call_thread *thread = calls_find(calls, moment->probe->tid);

	if (!thread || !thread_find_frame(thread, moment))
		return 0;
	return calls_exit_anywhere(calls, moment, CALL_RETURN);
}

int calls_switch(struct calls *calls, const struct moment *moment, u64 saved, u64 next)
{
	struct call_thread *thread;
	int err = calls_thread(calls, moment->probe, &thread);

	calls->has_coroutines = true;
	return err ?: thread_switch(calls, thread, moment, saved, next);
}

int calls_land(struct calls *calls, const struct moment *moment)
{
	struct call_thread *thread = calls_find(calls, moment->probe->tid);
	int err = thread ? thread_arrive(calls, thread, moment, false) : 0;

	return err || !thread ? err : thread_end_detour(calls, thread, &moment->probe->rec);
}

static void thread_destroy(struct calls *calls, struct call_thread *thread)
{
	thread_suspend(calls, thread);
	thread_destroy_stacks(calls, thread);
	table_remove(calls->threads, thread);
	calls->last_thread = NULL;
	free(thread);
}

int thread_close_all(struct calls *calls, struct call_thread *thread, u64 time_ns,
		     enum call_end how)
{
	struct iotrace_rec when = { .cpu = RECORD_NO_CPU, .time_ns = time_ns };

	return thread_close_spans(calls, thread, &when, how) ?:
		       thread_unwind_all(calls, thread, &when, how);
}

int calls_abandon(struct calls *calls, const struct moment *moment)
{
	struct call_thread *thread = calls_find(calls, moment->probe->tid);

	return thread ? thread_close_all(calls, thread, moment->probe->rec.time_ns, CALL_UNWOUND) :
			0;
}

static int thread_close(struct calls *calls, struct call_thread *thread, u64 time_ns,
			enum call_end how)
{
	int err = thread_close_all(calls, thread, time_ns, how);

	if (!err && thread->told)
		err = calls_tell_coroutine(calls, thread->pid, thread->key, time_ns, 0);
	thread_destroy(calls, thread);
	return err;
}

int calls_gap(struct calls *calls, u32 pid, u32 tid, u64 time_ns)
{
	struct iotrace_rec when = { .cpu = RECORD_NO_CPU, .time_ns = time_ns };
	struct call_thread *thread = calls_find_itself(calls, tid);
	int err = thread ? thread_close(calls, thread, time_ns, CALL_OPEN) : 0;

	if (!calls->has_coroutines)
		return err;
	for (thread = calls->threads; thread && !err; thread = thread->hh.next)
		if (thread->pid == pid)
			err = thread_drop_coroutines(calls, thread, &when);
	return err;
}

int calls_leave(struct calls *calls, u32 tid, u64 time_ns)
{
	struct call_thread *thread = calls_find_itself(calls, tid);

	return thread ? thread_close(calls, thread, time_ns, CALL_UNWOUND) : 0;
}

int calls_leave_process(struct calls *calls, u32 pid, u64 time_ns)
{
	return coroutines_close(calls, pid, time_ns, CALL_UNWOUND) ?:
		       calls_leave_keyed(calls, pid, time_ns);
}

int calls_end(struct calls *calls, u64 time_ns)
{
	struct iotrace_rec when = { .cpu = RECORD_NO_CPU, .time_ns = time_ns };
	int err = keyed_close_all(calls, &when) ?: coroutines_close(calls, 0, time_ns, CALL_OPEN);

	while (!err && calls->threads)
		err = thread_close(calls, calls->threads, time_ns, CALL_OPEN);
	return err;
}

void calls_deinit(struct calls *calls)
{
	while (calls->threads)
		thread_destroy(calls, calls->threads);
	coroutines_deinit(calls);
	keyed_close_all(calls, NULL);
	spares_deinit(&calls->spares);
}

/* Each event has its own, so that a recording can be read from anywhere. */
int calls_tell_coroutine(struct calls *calls, u32 pid, u32 tid, u64 time_ns, u64 coroutine)
{
	struct record_resume resume = { RECORD_HEADER(RECORD_RESUME, resume, time_ns), coroutine,
					pid, tid };
	struct call_thread *thread = calls_find_itself(calls, tid);
	int err;

	if (!coroutine && !(thread && thread->told))
		return 0;
	err = calls_thread_itself(calls, pid, tid, &thread);
	if (err)
		return err;
	thread->told = coroutine;
	return stream_put(calls->stream, &resume.rec);
}

struct name_ref *calls_innermost(struct calls *calls, u32 tid)
{
	struct call_thread *thread = calls_find(calls, tid);
	const struct frame *top = thread ? thread->current->top : NULL;

	if (thread && thread->spans.top && (!top || thread->spans.depth > thread->current->depth))
		top = thread->spans.top;
	return top ? &top->point->name : NULL;
}

u32 calls_depth(struct calls *calls, u32 tid)
{
	struct call_thread *thread = calls_find(calls, tid);

	return thread ? thread_depth(thread) : 0;
}

u64 calls_coroutine(struct calls *calls, u32 tid)
{
	struct call_thread *thread = calls_find(calls, tid);

	return thread && thread_depth(thread) ? thread->id.number : 0;
}
