/* SPDX-License-Identifier: GPL-2.0 */
/* Looks for waits that do not end, which no record would ever report. */
#ifndef CAPTURE_STALLS_H
#define CAPTURE_STALLS_H

#include "wait/waits.h"

struct open_sleep;

/* Zero it, then set the first. */
struct stalls {
	struct waits *waits;
	struct open_sleep *sleeps; /* by thread, as of the last look */
	u64 next_ns;		   /* when to look again */
	u64 looks;
};

/*
 * Puts a STALL for each wait that has lasted @after_ns, or is older than the trace; once. At the
 * @last look, each that is left gets its WAIT. All records from before @now_ns have been put.
 */
int stalls_look(struct stalls *stalls, u64 after_ns, u64 now_ns, bool last);
void stalls_deinit(struct stalls *stalls);

#endif
