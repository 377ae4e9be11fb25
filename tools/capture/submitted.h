/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CAPTURE_SUBMITTED_H
#define CAPTURE_SUBMITTED_H

#include "event/hit_stacks.h"
#include "event/submissions.h"

/* The file operation that something is inside, which may have ended. All zero for none. */
struct holder {
	u64 ticket;
	u32 id;
	bool is_fault;
};

/* What a thread was doing when it submitted an I/O, went to sleep, hit a probe or used a file. */
struct submitted {
	struct submission submission;
	u32 tid;
	struct name_ref *function; /* or NULL */
	u32 depth;		   /* how many calls of machine code a Lua function is inside */
	bool is_in_lua;
	u64 coroutine; /* that the function is of, or 0 */
	struct holder holder;
	struct hit_stacks stacks;
};

#endif
