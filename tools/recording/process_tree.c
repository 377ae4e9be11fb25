// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "recording/process_tree.h"

/* It lasts until its PID is reused and it has no descendants, since no record tells of an exit. */
struct process {
	u32 pid;
	u32 parent; /* a place, or 0; in a free one, the next */
	u32 users;
	u32 epoch; /* in which the reader last took its PID to mean this one */
};

static void process_tree_release(struct process_tree *tree, u32 place)
{
	while (place && !--tree->processes[place].users) {
		u32 parent = tree->processes[place].parent;

		tree->processes[place].parent = tree->free;
		tree->free = place;
		place = parent;
	}
}

static int process_tree_add(struct process_tree *tree, u32 pid, u32 parent)
{
	struct process process = { .pid = pid, .parent = parent, .users = 1 };
	u32 place = tree->free ?: tree->count;

	if (tree->free) {
		tree->free = tree->processes[place].parent;
		tree->processes[place] = process;
	} else if (array_add(&tree->processes, &tree->count, &process, sizeof(process))) {
		return ERR_FAILED;
	}
	tree->processes[parent].users++;
	process_tree_release(tree, tree->by_pid[pid]);
	tree->by_pid[pid] = place;
	return 0;
}

int process_tree_fork(struct process_tree *tree, const struct iotrace_rec_fork *fork)
{
	int err = 0;

	if (!fork->pid || fork->pid >= PID_LIMIT || fork->parent >= PID_LIMIT)
		return 0;
	if (!tree->by_pid)
		tree->by_pid = calloc(PID_LIMIT, sizeof(*tree->by_pid));
	if (!tree->by_pid)
		return fail_memory();
	if (!tree->count)
		err = process_tree_add(tree, 0, 0);
	if (!err && fork->parent && !tree->by_pid[fork->parent])
		err = process_tree_add(tree, fork->parent, 0);
	return err ?: process_tree_add(tree, fork->pid, tree->by_pid[fork->parent]);
}

void process_tree_tell(struct process_tree *tree, u32 pid, u32 epoch, u64 time_ns,
		       void (*put)(void *data, const struct iotrace_rec *rec), void *data)
{
	u32 place = tree->count && pid < PID_LIMIT ? tree->by_pid[pid] : 0;
	struct process *all = tree->processes;
	u32 chain[PROCESS_TREE_DEPTH_MAX];
	size_t depth = 0;

	for (; place && depth < ARRAY_SIZE(chain); place = all[place].parent) {
		if (all[place].epoch == epoch && tree->by_pid[all[place].pid] == place)
			break;
		chain[depth++] = place;
	}
	while (depth--) {
		const struct process *process = &all[chain[depth]];
		u32 bearer = tree->by_pid[process->pid];
		struct iotrace_rec_fork fork = {
			.rec = RECORD_HEADER(IOTRACE_REC_FORK, fork, time_ns),
			.pid = process->pid,
			.parent = all[process->parent].pid,
		};

		/* Telling of an ancestor whose PID was reused makes the reader forget its heir. */
		all[bearer].epoch = bearer == chain[depth] ? epoch : 0;
		put(data, &fork.rec);
	}
}

void process_tree_deinit(struct process_tree *tree)
{
	free(tree->by_pid);
	free(tree->processes);
}
