/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a span that is matched by an argument holds. Only its END tells which thread worked for it,
 * so each thread's latest I/Os, waits and file operations are kept until then. The span's last leg
 * is that thread's time from ROLE_LEG_START to the END. Zeroed, it is empty.
 */
#ifndef EVENT_LEGS_H
#define EVENT_LEGS_H

#include "event/record.h"

/* Past this, a thread with more than its share forgets its oldest record, or else all do. */
#define LEGS_BUDGET (32U << 20)

struct leg_step;
struct leg_thread;

struct legs {
	struct leg_thread *threads;
	struct leg_step *steps; /* the oldest first */
	size_t bytes;
	u64 gone_ns; /* when the last record began, of the threads that have none left */
};

/* Takes an IO, a WAIT or a FILE_OP. */
int legs_put(struct legs *legs, const struct iotrace_rec *rec);
/* For what an operation of AIO or io_uring holds: its id stands in for a thread. */
int legs_put_under(struct legs *legs, u32 key, const struct iotrace_rec *rec);
void legs_deinit(struct legs *legs);

/* It is good until the next legs_put(). */
struct leg {
	const struct leg_step *next;
	u64 start_ns, end_ns;
	bool is_partial; /* some of its records may have been forgotten */
};

/* The thread that ended a span or a call. */
u32 leg_thread(const struct record_hit *span);
/* False if @span has no leg. */
bool leg_init(struct leg *leg, struct legs *legs, const struct record_hit *span);
void leg_init_under(struct leg *leg, struct legs *legs, u32 key, u64 start_ns, u64 end_ns);
/* Gives each record that began and ended within it, in order, and then NULL. */
const struct iotrace_rec *leg_next(struct leg *leg);

struct leg_sums {
	u64 ios, io_bytes, wait_ns;
};

/* Of the records that leg_next() has not given. */
struct leg_sums leg_sum(struct leg *leg);

#endif
