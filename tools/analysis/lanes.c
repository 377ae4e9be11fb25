// SPDX-License-Identifier: GPL-2.0
#include <utlist.h>

#include "analysis/lanes.h"
#include "base/error.h"

/* A lane's key is beyond that of any thread, and fits an int. */
#define LANE_KEYS (1U << 30)

struct taken_lane {
	struct coroutine_place key;
	UT_hash_handle hh;
	struct thread_node *lane;
};

/* Kept only while the process has one. */
struct idle_lanes {
	u32 key;
	UT_hash_handle hh;
	struct thread_node *list;
};

static struct taken_lane *lanes_look_up(const struct calltree *tree, u32 pid, u64 coroutine)
{
	return table_find(tree->taken_lanes, ((struct coroutine_place){ pid, coroutine }));
}

struct thread_node *lanes_find(const struct calltree *tree, u32 pid, u64 coroutine)
{
	const struct taken_lane *taken = coroutine ? lanes_look_up(tree, pid, coroutine) : NULL;

	return taken ? taken->lane : NULL;
}

void lanes_forget(struct calltree *tree, struct thread_node *lane)
{
	struct taken_lane *taken = lane->taken;
	struct idle_lanes *idle = lane->idle;

	lane->taken = NULL;
	lane->idle = NULL;
	if (taken) {
		table_remove(tree->taken_lanes, taken);
		free(taken);
	}
	if (!idle)
		return;
	DL_DELETE(idle->list, lane);
	if (!idle->list) {
		table_remove(tree->idle_lanes, idle);
		free(idle);
	}
}

struct thread_node *lanes_take(struct calltree *tree, const struct record_hit *hit)
{
	const struct idle_lanes *idle = table_find(tree->idle_lanes, hit->pid);
	u32 key = idle ? idle->list->key : PID_LIMIT + tree->nr_lanes++ % LANE_KEYS;
	struct thread_node *lane = calltree_thread(tree, key, hit->pid, hit->comm);

	if (!lane)
		return NULL;
	lanes_forget(tree, lane);
	lane->taken = table_get(tree->taken_lanes,
				((struct coroutine_place){ hit->pid, hit_coroutine(hit) }));
	if (!lane->taken) {
		tree->error = fail_memory();
		return NULL;
	}
	lane->taken->lane = lane;
	return lane;
}

void lanes_release(struct calltree *tree, struct thread_node *lane)
{
	lanes_forget(tree, lane);
	lane->idle = table_get(tree->idle_lanes, lane->pid);
	if (lane->idle)
		DL_PREPEND(lane->idle->list, lane);
	else
		tree->error = fail_memory();
}
