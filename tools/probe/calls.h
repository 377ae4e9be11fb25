/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Pairs entries with exits, by the stack pointer at the entry. A frame that lies below
 * the present one has been left, with or without an exit, as by longjmp or an exception.
 * A thread has one stack of frames in use, and parks the others: those of its
 * coroutines, and the one that a signal on its own stack has interrupted. A coroutine's
 * stack goes with it to another thread.
 *
 * A coroutine that has an ID, as a goroutine does, has all that a thread has. A thread's hits
 * go to the one that it runs.
 *
 * A call that has jumped to another function may stay open, beneath the frame of that one and
 * with the same stack pointer. They end together.
 *
 * A span is a frame too, but no stack pointer says when it has ended. So a thread keeps
 * its spans on a stack of their own, and a process those that are matched by a key.
 */
#ifndef PROBE_CALLS_H
#define PROBE_CALLS_H

#include "base/spares.h"
#include "event/coroutine.h"
#include "event/hit_stacks.h"
#include "probe/site.h"

/* Past these, the oldest parked stack is closed, and an entry is shown with no exit. */
#define CALLS_PARKED_MAX 4096 /* of one thread */
#define CALLS_BYTES_MAX	 (256U << 20)
/* Of a longer run of tail calls, each further one ends at its jump. */
#define CALLS_JUMPS_MAX 16
/* Past these, a thread's spans are all closed, and a process's oldest. */
#define CALLS_SPANS_MAX 4096
#define CALLS_KEYED_MAX (1U << 18)
/* How many threads' last ENDs of such spans are remembered, and how many spans that had none. */
#define CALLS_ENDS_MAX (1U << 16)
#define CALLS_LEFT_MAX 4096

/* Room for the values of a moment. */
#define MOMENT_VALUES_SIZE (USDT_MAX_ARGS * (ARG_TEXT_MAX + 2UL) + SCRIPT_PLACE_ARGS_SIZE)

struct call_coroutine;
struct call_thread;
struct keyed_end;
struct keyed_process;

/* Zero it, then set the stream. */
struct calls {
	struct stream *stream;
	struct call_thread *threads, *last_thread;
	struct call_coroutine *coroutines;
	struct keyed_process *keyed;
	struct keyed_end *ends; /* the oldest first */
	u64 forgot_end_ns;
	u64 left[CALLS_LEFT_MAX]; /* marks of spans that seemed to have no END */
	size_t bytes;
	bool has_coroutines;
	struct spares spares; /* frames */
};

/* One role of one hit. */
struct moment {
	const struct iotrace_rec_probe *probe;
	struct point *point;
	u64 stack; /* the pointer, or 0 if it is not known */
	const u8 *args, *args_end;
	const struct hit_stacks *stacks; /* or NULL */
	const u64 *result;		 /* the register that has a returned number, or NULL */
};

int calls_enter(struct calls *calls, const struct moment *moment);
/* An entry that no exit will follow. */
int calls_enter_alone(struct calls *calls, const struct moment *moment);
/* Whether calls_exit() would find its entry. */
bool calls_is_open(struct calls *calls, const struct moment *moment);
int calls_exit(struct calls *calls, const struct moment *moment, enum call_end end);

/* How the return of a function that was jumped to will be seen. */
struct tail_call {
	const struct point *callee; /* by its exits or a namesake's; with NULL, by calls_end_tail() */
	struct lookout *lookout;    /* which that relies on, or NULL */
};

/* An exit that is such a jump. */
int calls_tail(struct calls *calls, const struct moment *moment, struct tail_call tail);
/* Whether the call that has the moment's stack pointer relies on its point, which is a lookout. */
bool calls_await(struct calls *calls, const struct moment *moment);
/* The moment's point has returned to its caller, which may be news. */
int calls_end_tail(struct calls *calls, const struct moment *moment);
/* The function jumps back to its entry, which is then no new call. */
void calls_loop(struct calls *calls, const struct moment *moment);
int calls_usdt(struct calls *calls, const struct moment *moment, u64 address);
/* The thread goes on with the stack pointer @next. @saved is where it may come back to, or 0. */
int calls_switch(struct calls *calls, const struct moment *moment, u64 saved, u64 next);
/* An exception or a longjmp has left every frame below the moment's stack pointer. */
int calls_land(struct calls *calls, const struct moment *moment);

/*
 * The thread goes on with the coroutine @id, or with none. If @missed, which counts the hits that
 * the process lacks, has changed, the calls that it had open can be given no end.
 */
int calls_resume(struct calls *calls, const struct iotrace_rec_probe *probe, struct coroutine_id id,
		 u64 missed);
/* What the thread runs will return from none of its calls. */
int calls_abandon(struct calls *calls, const struct moment *moment);

/* The moment's point is a span. */
int calls_begin_span(struct calls *calls, const struct moment *moment);
int calls_end_span(struct calls *calls, const struct moment *moment);

struct span_key {
	bool known;
	u64 value;
	u64 missed; /* two ends match only if no hit of their process is missing between them */
};

/* The same for one that has HIT_KEYED. */
int calls_begin_keyed(struct calls *calls, const struct moment *moment, struct span_key key);
int calls_end_keyed(struct calls *calls, const struct moment *moment, struct span_key key);
/* Closes those of a process that has left its program. */
int calls_leave_keyed(struct calls *calls, u32 pid, u64 time_ns);

/* Hits of the thread are missing, so no call that it could have ended can be given an end. */
int calls_gap(struct calls *calls, u32 pid, u32 tid, u64 time_ns);
/* These close all that is open: of a thread that has gone, of no thread in a process, and of all. */
int calls_leave(struct calls *calls, u32 tid, u64 time_ns);
int calls_leave_process(struct calls *calls, u32 pid, u64 time_ns);
int calls_end(struct calls *calls, u64 time_ns);
void calls_deinit(struct calls *calls);

/*
 * Puts the RESUME, if one is due, before an event of the thread that is not a hit. @coroutine is the
 * one that the event is of, or 0.
 */
int calls_tell_coroutine(struct calls *calls, u32 pid, u32 tid, u64 time_ns, u64 coroutine);

/* The name of the call or span that @tid is in, or NULL. It lasts as long as the plan. */
struct name_ref *calls_innermost(struct calls *calls, u32 tid);
/* How many calls and spans @tid is in. */
u32 calls_depth(struct calls *calls, u32 tid);
/* The coroutine whose calls those are, or 0. */
u64 calls_coroutine(struct calls *calls, u32 tid);

#endif
