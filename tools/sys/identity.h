/* SPDX-License-Identifier: GPL-2.0 */
/* Who a process is, for telling its files from those of others. */
#ifndef SYS_IDENTITY_H
#define SYS_IDENTITY_H

#include <time.h>

#include "base/base.h"

struct identity {
	u32 own_pid;	/* in its innermost PID namespace */
	bool is_nested; /* which is not ours */
	u32 parent;
	u32 uid;      /* that its new files get */
	u64 start_ns; /* by CLOCK_MONOTONIC, up to a tick early */
};

/* False if it has gone, or only waits to be reaped. */
bool identity_read(u32 pid, struct identity *identity);
/* Whether @word is anywhere in its arguments or its environment. */
bool identity_has_word(u32 pid, const char *word);

/* When by CLOCK_MONOTONIC the wall clock showed @stamp, if it has not been set since; or 0. */
u64 monotonic_of(const struct timespec *stamp);

#endif
