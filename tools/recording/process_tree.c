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

static void lineage_release(struct lineage *lineage, u32 place)
{
	while (place && !--lineage->processes[place].users) {
		u32 parent = lineage->processes[place].parent;

		lineage->processes[place].parent = lineage->free;
		lineage->free = place;
		place = parent;
	}
}

static int lineage_add(struct lineage *lineage, u32 pid, u32 parent)
{
	struct process process = { .pid = pid, .parent = parent, .users = 1 };
	u32 place = lineage->free ?: lineage->count;

	if (lineage->free) {
		lineage->free = lineage->processes[place].parent;
		lineage->processes[place] = process;
	} else if (array_add(&lineage->processes, &lineage->count, &process, sizeof(process))) {
		return ERR_FAILED;
	}
	lineage->processes[parent].users++;
	lineage_release(lineage, lineage->by_pid[pid]);
	lineage->by_pid[pid] = place;
	return 0;
}

int lineage_fork(struct lineage *lineage, const struct iotrace_rec_fork *fork)
{
	int err = 0;

	if (!fork->pid || fork->pid >= PID_LIMIT || fork->parent >= PID_LIMIT)
		return 0;
	if (!lineage->by_pid)
		lineage->by_pid = calloc(PID_LIMIT, sizeof(*lineage->by_pid));
	if (!lineage->by_pid)
		return fail_memory();
	if (!lineage->count)
		err = lineage_add(lineage, 0, 0);
	if (!err && fork->parent && !lineage->by_pid[fork->parent])
		err = lineage_add(lineage, fork->parent, 0);
	return err ?: lineage_add(lineage, fork->pid, lineage->by_pid[fork->parent]);
}

void lineage_tell(struct lineage *lineage, u32 pid, u32 epoch, u64 time_ns,
		  void (*put)(void *data, const struct iotrace_rec *rec), void *data)
{
	u32 place = lineage->count && pid < PID_LIMIT ? lineage->by_pid[pid] : 0;
	struct process *all = lineage->processes;
	u32 chain[LINEAGE_DEPTH_MAX];
	size_t depth = 0;

	for (; place && depth < ARRAY_SIZE(chain); place = all[place].parent) {
		if (all[place].epoch == epoch && lineage->by_pid[all[place].pid] == place)
			break;
		chain[depth++] = place;
	}
	while (depth--) {
		const struct process *process = &all[chain[depth]];
		u32 bearer = lineage->by_pid[process->pid];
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

void lineage_deinit(struct lineage *lineage)
{
	free(lineage->by_pid);
	free(lineage->processes);
}
