/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Between calls.c, which pairs entries with exits, call_stack.c, which follows the stacks,
 * coroutines.c, and spans.c and keyed.c, which pair the ends of spans.
 */
#ifndef PROBE_CALL_STACK_H
#define PROBE_CALL_STACK_H

#include "base/error.h"
#include "probe/hit_record.h"

/* Stack pointers that are further apart than this are taken to be on two stacks. */
#define STACK_REACH (8U << 20)

struct frame {
	struct frame *caller;
	struct point *point;
	struct hit_stacks *stacks; /* its own, or NULL */
	struct tail_call tail;	   /* with has_jumped */
	u64 stack;
	u32 length; /* of the hit, without its padding */
	u32 below;  /* its stack's depth before it came */
	bool looping;
	bool has_jumped;
	bool displaced; /* a span that took the place of one with no END */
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

/* Or a coroutine, which has an ID in place of a key. */
struct call_thread {
	u32 key;
	u32 pid;
	UT_hash_handle hh;
	struct call_thread *runs; /* the coroutine that has its hits, or NULL */
	struct call_stack *current, *parked;
	struct coroutine_id id;
	size_t nr_parked;
	struct call_stack spans;
	size_t nr_spans;
	u64 ended_spans; /* a bit for each that has had an END here */
	u64 told;	 /* the coroutine of its last RESUME */
};

/* Of the next call or span. */
static inline u32 thread_depth(const struct call_thread *thread)
{
	return max_u64(thread->current->depth, thread->spans.depth);
}

/* These two find or make it. The second gives the coroutine that it runs, if there is one. */
int calls_thread_itself(struct calls *calls, u32 pid, u32 tid, struct call_thread **found);
int calls_thread(struct calls *calls, const struct iotrace_rec_probe *probe,
		 struct call_thread **found);
/* A USDT hit, with @how CALL_RETURN, or else an entry or an end whose other half is not known. */
int calls_put_alone(struct calls *calls, const struct moment *moment, u16 type, enum call_end how,
		    u64 address);
/* Closes its spans, and the calls of its present stack that are inside them. */
int thread_close_spans(struct calls *calls, struct call_thread *thread,
		       const struct iotrace_rec *when, enum call_end how);
int thread_close_all(struct calls *calls, struct call_thread *thread, u64 time_ns,
		     enum call_end how);
/* Closes all, or with @when NULL only frees them. */
int keyed_close_all(struct calls *calls, const struct iotrace_rec *when);

/* It goes on with no coroutine. */
void thread_suspend(struct calls *calls, struct call_thread *thread);
/* Closes and frees those of a process, or with @pid 0 of all. */
int coroutines_close(struct calls *calls, u32 pid, u64 time_ns, enum call_end how);
void coroutines_deinit(struct calls *calls);

/* Finds the stack that @moment is on, and closes the frames that are below it. */
int thread_arrive(struct calls *calls, struct call_thread *thread, const struct moment *moment,
		  bool is_entry);
/* Goes back to the latest parked stack, if the present one is a detour with no frame left. */
int thread_end_detour(struct calls *calls, struct call_thread *thread,
		      const struct iotrace_rec *when);
/* As calls_switch(). */
int thread_switch(struct calls *calls, struct call_thread *thread, const struct moment *moment,
		  u64 saved, u64 next);
/* The stack that has the entry of the exit @moment, or NULL. */
struct call_stack *thread_find_frame(struct call_thread *thread, const struct moment *moment);
/* Goes on with @stack, from thread_find_frame(), and closes the frames below that one. */
int thread_uncover(struct calls *calls, struct call_thread *thread, struct call_stack *stack,
		   const struct moment *moment);
/* Then this closes that frame, and those of the calls that jumped to it. */
int thread_return(struct calls *calls, struct call_thread *thread, const struct moment *moment,
		  enum call_end end);
int thread_unwind_all(struct calls *calls, struct call_thread *thread,
		      const struct iotrace_rec *when, enum call_end how);
/* Closes the calls of the coroutines that it has parked, which any thread can go on with. */
int thread_drop_coroutines(struct calls *calls, struct call_thread *thread,
			   const struct iotrace_rec *when);
void thread_destroy_stacks(struct calls *calls, struct call_thread *thread);

/* For stack_close(), which is inline because every return takes it. */
int frame_put_with_results(struct calls *calls, const struct frame *frame,
			   const struct moment *moment);

/* Returns the end of the new frame's hit, or NULL for want of memory. */
static inline u8 *stack_push(struct calls *calls, struct call_stack *stack,
			     const struct moment *moment, u32 depth, struct coroutine_id id)
{
	size_t length = sizeof(struct record_stacked_hit) + COROUTINE_ARG_SIZE +
			(moment->args_end - moment->args);
	struct frame *frame = spares_get(&calls->spares, sizeof(*frame) + length + HIT_SLACK);
	u8 *end;

	if (!frame)
		return NULL;
	frame->stacks = unlikely(moment->stacks) ? hit_stacks_copy(moment->stacks, &calls->bytes) :
						   NULL;
	if (unlikely(moment->stacks) && !frame->stacks) {
		free(frame);
		return NULL;
	}
	end = arg_put_coroutine(hit_init(frame->hit, moment, RECORD_ENTER, depth), id);
	frame->caller = stack->top;
	frame->point = moment->point;
	frame->stack = moment->stack;
	frame->length = end - (u8 *)frame->hit;
	frame->below = stack->depth;
	frame->looping = false;
	frame->has_jumped = false;
	stack->top = frame;
	stack->depth = max_u64(depth, frame->hit->depth) + 1;
	calls->bytes += sizeof(*frame) + frame->length;
	return end;
}

static inline int thread_push(struct calls *calls, struct call_thread *thread,
			      struct call_stack *stack, const struct moment *moment)
{
	u8 *end = stack_push(calls, stack, moment, thread_depth(thread), thread->id);

	return end ? hit_put(calls->stream, stack->top->hit, end, moment->point, moment->stacks) :
		     fail_memory();
}

static inline void frame_end_wait(const struct frame *frame)
{
	if (unlikely(frame->has_jumped) && frame->tail.lookout)
		frame->tail.lookout->awaited--;
}

static inline void stack_pop(struct calls *calls, struct call_stack *stack)
{
	struct frame *frame = stack->top;

	frame_end_wait(frame);
	stack->top = frame->caller;
	stack->depth = frame->below;
	calls->bytes -= sizeof(*frame) + frame->length;
	if (unlikely(frame->stacks))
		hit_stacks_free(frame->stacks, &calls->bytes);
	spares_put(&calls->spares, frame);
}

/* Ends the innermost call at @when. @moment is its exit, or NULL. */
static inline int stack_close(struct calls *calls, struct call_stack *stack,
			      const struct iotrace_rec *when, enum call_end how,
			      const struct moment *moment)
{
	struct frame *frame = stack->top;
	struct record_hit *hit = frame->hit;
	int err;

	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the caller has found a frame. */
	hit->rec = *when;
	hit->rec.type = call_end_type(hit);
	hit->end = how;
	if (moment && moment->args_end != moment->args)
		err = frame_put_with_results(calls, frame, moment);
	else
		err = hit_put(calls->stream, hit, (u8 *)hit + frame->length, frame->point,
			      frame->stacks);
	stack_pop(calls, stack);
	return err;
}

#endif
