/* SPDX-License-Identifier: GPL-2.0 */
/* Stops and deletes traces. A worker does it, and whoever asks only waits. Process context. */
#ifndef IOTRACE_CORE_TEARDOWN_H
#define IOTRACE_CORE_TEARDOWN_H

#include "core/trace.h"

void iotrace_teardown_init(struct iotrace_trace *trace);

/*
 * With the trace locked. Both drop the lock while they wait, and neither waits for a blocker or
 * past its patience. Stopping then fails with -ETIMEDOUT if the hooks are still in, or with
 * -ECANCELED if the caller is killed, and goes on regardless. A deleted trace must be unlocked.
 */
int iotrace_teardown_stop(struct iotrace_trace *trace);
void iotrace_teardown_delete(struct iotrace_trace *trace);

/* With the trace locked, once one of its workers has ended or has a blocker. */
void iotrace_teardown_continue(struct iotrace_trace *trace);

#endif
