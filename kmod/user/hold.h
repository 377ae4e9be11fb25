/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Holds a thread that has loaded a library, until the trace's owner has put probes in that. Each
 * hit of a site with HOLD joins a queue, which the owner works through with IOTRACE_CMD_RELEASE.
 */
#ifndef IOTRACE_USER_HOLD_H
#define IOTRACE_USER_HOLD_H

#include <linux/spinlock.h>
#include <linux/wait.h>

#include "core/trace.h"

#define IOTRACE_HOLDS_MAX 256

struct genl_info;

struct iotrace_holds {
	wait_queue_head_t wait;

	/* Taken only in process context. It guards all that follows; a sleeper reads without it. */
	spinlock_t lock;
	/* Hits are numbered. These count those that were queued, told of, and let go. */
	u64 queued, told, released;
	u64 unheld;
	bool owner_is_late; /* so none waits for it, until it is heard from */
	u32 tids[IOTRACE_HOLDS_MAX];
};

void iotrace_holds_init(struct iotrace_holds *holds);
/* Once the trace no longer runs. */
void iotrace_holds_stop(struct iotrace_holds *holds);

/* In a uprobe's handler, with interrupts on. It sleeps for a bounded time. */
void iotrace_hold_current(struct iotrace_trace *trace);
/* In process context: a thread has gone on before the sites of a file were placed. */
void iotrace_holds_miss(struct iotrace_trace *trace);

/* Whether a thread may be asleep until the owner has done. */
static inline bool iotrace_holds_wait_for_owner(const struct iotrace_holds *holds)
{
	return READ_ONCE(holds->queued) > READ_ONCE(holds->released);
}

/* IOTRACE_CMD_RELEASE, with the trace locked. */
int iotrace_holds_release(struct genl_info *info, struct iotrace_trace *trace);

#endif
