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

/* Whether /proc has the PIDs of our own namespace. */
bool tasks_proc_is_ours(void);
/* Fails unless each PID is a process and each TID a thread, in our namespace. */
int tasks_check(const u32 *pids, size_t nr_pids, const u32 *tids, size_t nr_tids);

/* Calls @each on the first process of every mount namespace but ours, while it returns 0. */
int tasks_each_other_namespace(int (*each)(void *data, u32 pid), void *data);
/* If @path is /proc/PID/root and *@rest, and leads out of our mount namespace: PID. Else 0. */
u32 tasks_root_in(const char *path, const char **rest);

struct process_entry {
	u32 pid;
	u32 parent;
	u32 depth; /* in the tree of processes */
};

/* Lists every process that exists, parents first. The caller frees *@snapshot. */
int tasks_snapshot(struct process_entry **snapshot, size_t *count);

#endif
