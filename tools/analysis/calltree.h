/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The call tree: which call is inside which, and which call made an I/O. Every analysis and
 * export asks here. It holds only the calls that are open or have I/O in flight.
 *
 * A coroutine that has an ID keeps its calls apart, as lanes.h says. Others interleave a thread's
 * calls, and filters and losses leave holes. For formats that need calls to nest strictly,
 * slices.c cuts them into slices that do.
 */
#ifndef ANALYSIS_CALLTREE_H
#define ANALYSIS_CALLTREE_H

#include "event/coroutine.h"
#include "event/legs.h"
#include "event/submissions.h"
#include "event/wait.h"

/* Past either of these, an entry is not followed. */
#define CALLTREE_CALLS_MAX (1U << 18)
#define CALLTREE_BYTES_MAX (64U << 20) /* of the ENTERs that are kept */
/* Past this many, a thread is forgotten: the oldest that is in no call, or else the oldest. */
#define CALLTREE_THREADS_MAX (1U << 16)

struct call_node {
	struct call_node *caller;
	struct call_node *same;		/* the nearest of its callers that has the same row */
	struct call_node *older;	/* among its thread's open calls */
	const struct record_hit *enter; /* NULL unless the tree has row_of() */
	u64 name;
	u64 row;  /* its name, or what row_of() gave */
	u64 path; /* a hash of its name and its callers' */
	u64 start_ns;
	u32 users;   /* its thread while it is open, its callees, and its I/Os in flight */
	u32 file_op; /* its id, if it is a file operation; else 0 */
	u16 depth;   /* as it was recorded */
	bool is_span;

	/* Kept by slices.c. */
	bool is_slice;		 /* it is open, and has not been cut */
	struct call_node *outer; /* the slice around it */
	u64 inner_ns;		 /* spent in the slices that have closed inside it */

	/* Kept by profile.c. */
	u64 callees_ns;
	u64 lifted_ns;	/* when it last outlasted its caller, or 0 */
	u64 counted_ns; /* the part of its time that inner calls of its row have added */
};

/*
 * A span can outlast the call in which it began, and a call the span. From then on it is inside
 * the caller of the one that has @ended. Other calls that seem to do so are a coroutine's.
 */
static inline bool call_outlasts(const struct call_node *node, const struct call_node *ended)
{
	return node->caller == ended && (node->is_span || ended->is_span);
}

struct thread_node {
	u32 key; /* its tid */
	u32 pid;
	char comm[IOTRACE_COMM_SIZE];
	bool known;   /* a record has given those two */
	bool renamed; /* they have changed since the user cleared this */
	struct call_node *newest;
	u64 runs; /* the coroutine that its last RESUME gave, or 0 */
	UT_hash_handle hh;

	/* Kept by lanes.c. A lane has one of the first two. */
	struct taken_lane *taken;
	struct idle_lanes *idle;
	struct thread_node *prev, *next; /* among the idle */

	/* Kept by slices.c. */
	bool tangled;	       /* a slice has been cut */
	struct call_node *top; /* the innermost slice */
	u64 first_ns, last_ns; /* of its slices */
	u64 outer_ns;	       /* spent in the outermost ones */
};

/* Slices are kept only if there is a close hook. The others may be NULL. */
struct slice_hooks {
	void *data;
	/* thread->top has opened. @hit is its CALL if the stream lacks the ENTER. */
	void (*open)(void *data, struct thread_node *thread, const struct record_hit *hit);
	/* thread->top is closing. @call is NULL if it is cut short of its real end. */
	void (*close)(void *data, struct thread_node *thread, u64 end_ns,
		      const struct record_hit *call);
	/* A USDT hit, or a CALL that can be no slice: it has no start or no end, or was cut. */
	void (*instant)(void *data, struct thread_node *thread, const struct record_hit *hit);
};

struct context;
struct groups;

/* Zero it, then set the hooks if there are any. */
struct calltree {
	struct slice_hooks hooks;
	/* For a table that goes by more than a call's name. */
	u64 (*row_of)(struct calltree *tree, const struct record_hit *enter);
	struct groups *groups;
	struct context *context;

	int error;
	bool forgot_thread;
	u64 calls_lost;
	struct thread_node *threads, *last_thread;
	struct taken_lane *taken_lanes;
	struct idle_lanes *idle_lanes;
	u32 nr_lanes;
	struct submissions submissions;
	size_t nr_calls, bytes;
	bool keeps_unplaced;
	struct legs unplaced; /* the I/O of file operations that have no ENTER, by their ids */
};

/* Where an I/O came from. It is good until the next calltree_put(). */
struct origin {
	struct call_node *call; /* the innermost; if NULL, the rest says nothing */
	u32 pid, tid;
	u64 time_ns;
	bool in_slice; /* the call was a slice at that time */
	bool inferred; /* from the I/O's start, since its SUBMIT was not seen */
};

/* Takes any record that a view gets, and returns tree->error. */
int calltree_put(struct calltree *tree, const struct iotrace_rec *rec);

/* Ask these two before putting the record. The second is NULL if the ENTER was not seen. */
struct origin calltree_origin(struct calltree *tree, const struct iotrace_rec_io *io);
struct call_node *calltree_ended_by(struct calltree *tree, const struct record_hit *call);
/* The call that one with no ENTER of its own was right inside, or NULL. */
struct call_node *calltree_around(struct calltree *tree, const struct record_hit *call);
/* The call that suffered a WAIT or a STALL, which is still open. */
struct origin calltree_wait_origin(struct calltree *tree, const struct record_wait *wait);

/* Adds the thread if it is new. @comm is NULL if it and @pid are not known. May return NULL. */
struct thread_node *calltree_thread(struct calltree *tree, u32 tid, u32 pid, const char *comm);
/* The lane that has the calls around @hit, or those of what @tid runs; else the thread, or NULL. */
struct thread_node *calltree_thread_of(struct calltree *tree, const struct record_hit *hit);
struct thread_node *calltree_running(struct calltree *tree, u32 tid);
/* Cuts the slices that are still open. */
void calltree_end(struct calltree *tree, u64 end_ns);
void calltree_deinit(struct calltree *tree);

/* The calls and I/Os whose callers there was no room to remember. */
static inline u64 calltree_lost(const struct calltree *tree)
{
	return tree->calls_lost + tree->submissions.lost;
}

/* Only if there were any. */
void calltree_say_lost(const struct calltree *tree);

#endif
