// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"
#include "recording/process_tree.h"

#define BY_PID_SIZE (PID_LIMIT * sizeof(u32))

/* No record tells of an exit. So it lasts until it is pruned or its PID is reused, and it has no descendants. */
struct process {
	u32 pid;
	u32 parent; /* a place, or 0; in a free one, the next */
	u32 users : 31;
	u32 has_gone : 1;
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
	if (!tree->by_pid) {
		u32 *map = mmap(NULL, BY_PID_SIZE, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (map == MAP_FAILED)
			return fail_memory();
		madvise(map, BY_PID_SIZE, MADV_NOHUGEPAGE);
		tree->by_pid = map;
	}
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

/* Gives back the page of @pid's place, if no other PID has one there. */
static void process_tree_free_page(struct process_tree *tree, u32 pid)
{
	size_t count = getpagesize() / sizeof(*tree->by_pid);
	u32 *page = tree->by_pid + pid / count * count;

	if (!*page && !memcmp(page, page + 1, (count - 1) * sizeof(*page)))
		madvise(page, count * sizeof(*page), MADV_DONTNEED);
}

void process_tree_prune(struct process_tree *tree)
{
	for (u32 place = 1; place < tree->count; place++) {
		struct process *process = &tree->processes[place];
		u32 pid = process->pid;

		if (!process->users || tree->by_pid[pid] != place)
			continue;
		if (!process->has_gone) {
			process->has_gone = kill((pid_t)pid, 0) && errno == ESRCH;
		} else if (process->users == 1) {
			tree->by_pid[pid] = 0;
			process_tree_release(tree, place);
			process_tree_free_page(tree, pid);
		}
	}
}

void process_tree_deinit(struct process_tree *tree)
{
	if (tree->by_pid)
		munmap(tree->by_pid, BY_PID_SIZE);
	free(tree->processes);
}
