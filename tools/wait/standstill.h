/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The sleeps and the I/O that have not ended, put into a history as if they had just now, so that
 * they are explained as any others are. No waker is known yet, so each sleep gets the one that it
 * must be waiting for, where that leaves no doubt.
 */
#ifndef WAIT_STANDSTILL_H
#define WAIT_STANDSTILL_H

#include "wait/history.h"

/* Of each of the two. More are left out. */
#define STANDSTILL_MAX (HISTORY_SLEEPS / 4)

struct standstill {
	struct history *history;
	u64 now_ns;
	u64 first_sleep, first_io; /* its own entries have the numbers from these on */
};

/* Nothing in @history has ended after @now_ns. */
struct standstill standstill_begin(struct history *history, u64 now_ns);
/* These two pass over what began later. */
int standstill_add_sleep(struct standstill *standstill, const struct iotrace_rec_sleep *rec,
			 struct place *place);
void standstill_add_io(struct standstill *standstill, const struct iotrace_rec_io *waiting);
/* Call once all are added. */
void standstill_link(struct standstill *standstill);
void standstill_end(struct standstill *standstill);

#endif
