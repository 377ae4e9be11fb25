/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Nothing says when a system call returns, so a wait is known to have ended only once no further
 * sleep has followed. This holds all of the module's records back for that long, so that the wait
 * can still take its place among them.
 */
#ifndef WAIT_LOOKAHEAD_H
#define WAIT_LOOKAHEAD_H

#include "event/record.h"

/* A call that runs for longer than this between two sleeps has two waits. */
#define LOOKAHEAD_NS (250 * NSEC_PER_MSEC)
/* In the flags of a SLEEP that comes out: its call has another. */
#define SLEEP_HAS_NEXT (1U << 31)

struct lookahead_block;
struct held_sleep;

/* Zero it, then set the first two. */
struct lookahead {
	int (*put)(void *data, const struct iotrace_rec *rec);
	void *data;
	struct lookahead_block *first, *last, *spare;
	size_t nr_blocks;
	struct held_sleep *held; /* each watched thread's latest */
};

/* Takes a struct lookahead. With too much held, the oldest records come out early. */
int lookahead_put(void *lookahead, const struct iotrace_rec *rec);
/* Lets out the records from before @time_ns. */
int lookahead_release(struct lookahead *lookahead, u64 time_ns);
void lookahead_deinit(struct lookahead *lookahead);

#endif
