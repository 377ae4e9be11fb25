/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns calls into spans that nest strictly in each thread, as other tools need them to,
 * whatever coroutines, filters and losses have done to the stream. It also knows which
 * span submitted an I/O.
 */
#ifndef ANALYSIS_NEST_H
#define ANALYSIS_NEST_H

#include "base/table.h"
#include "event/record.h"

/* Past this many, the thread that was first seen longest ago is forgotten. */
#define NEST_THREADS_MAX (1U << 16)

struct span {
	struct span *caller;
	u64 name;
	u64 path; /* a hash of its name and its callers' */
	u64 start_ns;
	u64 inner_ns; /* spent in the spans that have closed inside it */
	u32 users;
	u16 depth; /* as it was recorded */
};

struct nest_task {
	u32 key; /* its tid */
	u32 pid;
	char comm[IOTRACE_COMM_SIZE];
	bool known;   /* a record has given those two */
	bool renamed; /* they have changed since the user cleared this */

	bool tangled; /* a span has been cut */
	struct span *top;
	u64 first_ns, last_ns; /* of its spans */
	u64 outer_ns;	       /* spent in the outermost ones */
	UT_hash_handle hh;
};

struct nest;

/* Any may be NULL. */
struct nest_hooks {
	/* thread->top has opened. @hit is its CALL if the stream lacks the ENTER. */
	void (*open)(struct nest *nest, struct nest_task *thread, const struct record_hit *hit);
	/* thread->top is closing. @call is NULL if it is cut short of its real end. */
	void (*close)(struct nest *nest, struct nest_task *thread, u64 end_ns,
		      const struct record_hit *call);
	/* A CALL that can be no span: it has no start or no end, or was cut before. */
	void (*alone)(struct nest *nest, struct nest_task *thread, const struct record_hit *call);
};

struct submission;

/* Zero it, then set the hooks if there are any. */
struct nest {
	struct nest_hooks hooks;

	int error;
	bool forgot; /* a thread */
	struct nest_task *threads, *last_thread;
	struct submission *tickets;
	size_t nr_spans;
};

/* Where an I/O came from. It is good until the next nest_put(). */
struct origin {
	const struct span *span; /* or NULL, and then so is the rest */
	u32 pid, tid;
	u64 time_ns;
};

/* Takes any record. Ask for an I/O's origin before putting it. */
void nest_put(struct nest *nest, const struct iotrace_rec *rec);
struct origin nest_origin(struct nest *nest, const struct iotrace_rec_io *io);
/* Adds the thread if it is new. @comm is NULL if it and @pid are not known. May return NULL. */
struct nest_task *nest_task(struct nest *nest, u32 tid, u32 pid, const char *comm);
/* Cuts the spans that are still open. */
void nest_end(struct nest *nest, u64 end_ns);
void nest_deinit(struct nest *nest);

#endif
