/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A thread that stops the trace at its time limit, on a signal, or when COMMAND ends. It has a
 * socket of its own and touches no file, so it does that whatever the main thread waits for.
 * A process has one.
 */
#ifndef CAPTURE_GUARD_H
#define CAPTURE_GUARD_H

#include "capture/session.h"

/* How long a trace goes on after --stop-on-slow has found something. */
#define AFTER_SLOW_NS (200 * NSEC_PER_MSEC)

/* Call it as soon as the trace runs, and guard_end() in either case. */
int guard_start(const struct session *session);
/* Stops the trace, if nothing has yet. */
void guard_end(void);

/* Tells the guard when the trace is to end, as far as is known now, and returns that time. */
u64 guard_update(const struct session *session);

#endif
