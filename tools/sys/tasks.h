/* SPDX-License-Identifier: GPL-2.0 */
/* This machine's processes, from /proc. */
#ifndef SYS_TASKS_H
#define SYS_TASKS_H

#include "base/base.h"

/* Whether the PIDs that we see are the ones that the module records. */
bool tasks_are_the_hosts(void);

struct task_text {
	char text[64];
};

/* "process 4211 (postgres)", for a PID that the module gives. */
struct task_text task_describe(u32 pid);
/* Says that a trace has ended with its breakpoints in, unless @blocker is 0. */
void tasks_say_blocker(u32 blocker);

/* Fails unless each PID is a process and each TID a thread. */
int tasks_check(const u32 *pids, size_t nr_pids, const u32 *tids, size_t nr_tids);

struct process_entry {
	u32 pid;
	u32 parent;
	u32 depth; /* in the tree of processes */
};

/* Lists every process that exists, parents first. The caller frees *@snapshot. */
int tasks_snapshot(struct process_entry **snapshot, size_t *count);

#endif
