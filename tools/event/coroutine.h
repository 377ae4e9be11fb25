/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Calls nest within a coroutine, such as a goroutine, whichever thread runs it. A hit names its
 * coroutine among its values. For other events, a RESUME before them says what their thread runs.
 * Whatever has neither is the thread's own.
 */
#ifndef EVENT_COROUTINE_H
#define EVENT_COROUTINE_H

#include "base/hot.h"
#include "event/args.h"

/* No two of a process that are alive together have the same ID. Zeroed, it is none. */
struct coroutine_id {
	u64 number;
	bool is_address; /* and not a number by which the program knows it */
};

/* From here on, the thread's events that are not hits, and its file operations, are of this one. */
struct record_resume {
	struct iotrace_rec rec;
	__u64 coroutine; /* or 0 for none */
	__u32 pid;
	__u32 tid;
};

/* For tables. */
struct coroutine_place {
	u64 pid, number;
};

/* The room that arg_put_coroutine() takes. */
#define COROUTINE_ARG_SIZE (1 + sizeof(u64))

static inline u8 *arg_put_coroutine(u8 *to, struct coroutine_id id)
{
	return id.number ? arg_put_number(to, ROLE_COROUTINE, id.is_address ? ARG_HEX : ARG_UINT,
					  id.number) :
			   to;
}

static inline bool hit_find_coroutine(const struct record_hit *hit, struct arg *arg)
{
	struct args args = args_of(hit);

	return unlikely(args.at != args.end && *args.at) &&
	       args_next_in(&args, ROLE_COROUTINE, arg) && arg->number;
}

/* Or 0. */
static inline u64 hit_coroutine(const struct record_hit *hit)
{
	struct arg arg;

	return hit_find_coroutine(hit, &arg) ? arg.number : 0;
}

#endif
