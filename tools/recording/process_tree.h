/* SPDX-License-Identifier: GPL-2.0 */
/* Who descends from whom, so that a process's FORK records can be told again. Zeroed, it is empty. */
#ifndef RECORDING_PROCESS_TREE_H
#define RECORDING_PROCESS_TREE_H

#include "event/record.h"

/* Ancestors beyond this many are not told. */
#define PROCESS_TREE_DEPTH_MAX 1024

struct process;

struct process_tree {
	u32 *by_pid;		   /* the place of each PID's latest bearer, or 0 */
	struct process *processes; /* place 0 is not used */
	size_t count;
	u32 free; /* the first of a list of places */
};

int process_tree_fork(struct process_tree *tree, const struct iotrace_rec_fork *fork);
/* Puts what was not yet told in @epoch, which is never 0, of the ancestry of @pid. */
void process_tree_tell(struct process_tree *tree, u32 pid, u32 epoch, u64 time_ns,
		       void (*put)(void *data, const struct iotrace_rec *rec), void *data);
/* Forgets the processes of this machine that had gone by the last call too, and frees their memory. */
void process_tree_prune(struct process_tree *tree);
void process_tree_deinit(struct process_tree *tree);

#endif
