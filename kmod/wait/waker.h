/* SPDX-License-Identifier: GPL-2.0 */
/* Who ends a sleep, and on whose behalf. With interrupts off, outside a write to the ring. */
#ifndef IOTRACE_WAIT_WAKER_H
#define IOTRACE_WAIT_WAKER_H

#include "wait/source.h"

/* Process context. */
size_t iotrace_waker_memory(const struct iotrace_config *config);
int iotrace_waker_init(struct iotrace_trace *trace);

/* Also names its cgroup. The caller keeps @task alive. */
void iotrace_actor_describe(struct iotrace_trace *trace, struct iotrace_actor *actor,
			    struct task_struct *task);

/* Fills in the part of @sleep that is about its waker: the current task or interrupt. */
void iotrace_waker_describe(struct iotrace_trace *trace, struct iotrace_rec_sleep *sleep);

/* Empties that part, and what follows it. */
static inline void iotrace_waker_clear(struct iotrace_rec_sleep *sleep)
{
	const size_t start = offsetof(struct iotrace_rec_sleep, woken);

	memset((void *)sleep + start, 0, sizeof(*sleep) - start);
}

#endif
