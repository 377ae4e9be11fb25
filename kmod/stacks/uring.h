/* SPDX-License-Identifier: GPL-2.0 */
/* The stacks that submitted io_uring's requests, for a trace with IOTRACE_F_DEFERRED. */
#ifndef IOTRACE_STACKS_URING_H
#define IOTRACE_STACKS_URING_H

#include "stacks/source.h"

/* Process context. */
size_t iotrace_uring_memory(const struct iotrace_config *config);
int iotrace_uring_init(struct iotrace_trace *trace);

/*
 * In a task, with interrupts off. If that is on a request which was submitted elsewhere or earlier,
 * the ticket of the stacks that did so, or IOTRACE_DEFERRED_UNKNOWN. Else 0.
 */
u64 iotrace_uring_ticket(struct iotrace_trace *trace);

#endif
