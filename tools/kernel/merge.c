// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/hot.h"
#include "kernel/merge.h"

/* A lane grows only for a record that is larger. */
#define LANE_SIZE (1U << 15)
/* With many lanes, what was read has left the nearest caches by its turn. */
#define LANE_PREFETCH 256

int merge_add(struct merge *merge, u32 cpu, int fd)
{
	struct lane *lanes = reallocarray(merge->lanes, merge->count + 1, sizeof(*lanes));
	struct entrant *tree = reallocarray(merge->tree, 2 * (merge->count + 1), sizeof(*tree));
	char *data = malloc(LANE_SIZE);

	merge->lanes = lanes ?: merge->lanes;
	merge->tree = tree ?: merge->tree;
	if (!lanes || !tree || !data || overflow_add(&merge->overflow, fd)) {
		free(data);
		close(fd);
		return fail_memory();
	}
	lanes[merge->count++] = (struct lane){
		.cpu = cpu, .data = data, .start = data, .end = data, .size = LANE_SIZE
	};
	return 0;
}

bool merge_has(const struct merge *merge, u32 cpu)
{
	for (size_t i = 0; i < merge->count; i++)
		if (merge->lanes[i].cpu == cpu)
			return true;
	return false;
}

void merge_deinit(struct merge *merge)
{
	for (size_t i = 0; i < merge->count; i++)
		free(merge->lanes[i].data);
	overflow_deinit(&merge->overflow);
	free(merge->lanes);
	free(merge->tree);
	*merge = (struct merge){ 0 };
}

static const struct iotrace_rec *lane_record(const struct lane *lane)
{
	return (const void *)lane->start;
}

/* Returns 1 if it read more, 0 if there is none yet, or an error. */
static int lane_read(struct merge *merge, struct lane *lane)
{
	size_t has = lane->end - lane->start;
	ssize_t got;

	memmove(lane->data, lane->start, has);
	if (has == lane->size) {
		char *data = realloc(lane->data, 2 * lane->size);

		if (!data)
			return fail_memory();
		lane->data = data;
		lane->size *= 2;
	}
	lane->start = lane->data;
	lane->end = lane->data + has;
	got = overflow_read(&merge->overflow, lane - merge->lanes, lane->end, lane->size - has);
	if (got < 0)
		return errno == EAGAIN ? 0 :
					 fail("cannot read the buffer of CPU %u: %m", lane->cpu);
	lane->end += got;
	return got > 0;
}

static bool lane_has_record(const struct lane *lane)
{
	const struct iotrace_rec *rec = lane_record(lane);
	size_t has = lane->end - lane->start;

	return has >= sizeof(*rec) && record_size_is_valid(rec) && has >= rec->size;
}

/* Returns 1 if the lane now begins with a whole record, 0 if there is none yet, or an error. */
static noinline int lane_fill(struct merge *merge, struct lane *lane)
{
	int ret = 1;

	while (ret > 0 && !lane_has_record(lane)) {
		if ((size_t)(lane->end - lane->start) >= sizeof(struct iotrace_rec) &&
		    !record_size_is_valid(lane_record(lane)))
			return fail("the buffer of CPU %u holds something that is not a record",
				    lane->cpu);
		ret = lane_read(merge, lane);
	}
	return ret;
}

/*
 * A tournament: the entrants are tree[count] on, and tree[n] is the earlier of tree[2n]
 * and tree[2n + 1]. Unlike a heap's, a replay's path does not depend on its comparisons,
 * so the processor has nothing to mispredict.
 */
static struct entrant tree_replay(struct entrant *tree, size_t at, struct entrant best)
{
	for (; at > 1; at /= 2) {
		struct entrant rival = tree[at ^ 1];
		/* The compiler would make a branch of anything plainer. */
		size_t lost = -(size_t)(rival.time_ns < best.time_ns);

		tree[at] = best;
		best.place ^= (best.place ^ rival.place) & lost;
		best.time_ns = min_u64(best.time_ns, rival.time_ns);
	}
	return best;
}

static struct entrant tree_build(struct entrant *tree, size_t count)
{
	for (size_t at = count - 1; at; at--)
		tree[at] = tree[2 * at + (tree[2 * at + 1].time_ns < tree[2 * at].time_ns)];
	return tree[1];
}

int merge_drain(struct merge *merge, u64 watermark,
		int (*put)(void *data, const struct iotrace_rec *rec), void *data)
{
	size_t count = merge->count;
	struct entrant first;
	int ret;

	if (!count)
		return 0;
	for (size_t i = 0; i < count; i++) {
		ret = lane_fill(merge, &merge->lanes[i]);
		if (ret < 0)
			return ret;
		merge->tree[count + i] =
			(struct entrant){ ret ? lane_record(&merge->lanes[i])->time_ns : UINT64_MAX,
					  i };
	}
	for (first = tree_build(merge->tree, count); first.time_ns < watermark;
	     first = tree_replay(merge->tree, count + first.place, first)) {
		struct lane *lane = &merge->lanes[first.place];
		const struct iotrace_rec *rec = lane_record(lane);

		__builtin_prefetch((const char *)rec + LANE_PREFETCH);
		lane->start += rec->size;
		if (rec->type == IOTRACE_REC_IO_DELTA)
			rec = io_delta_apply(&lane->bases, rec);
		else if (unlikely(!record_is_valid(rec)))
			rec = NULL;
		ret = likely(rec) ? put(data, rec) : 0;
		if (likely(!ret))
			ret = likely(lane_has_record(lane)) ? 1 : lane_fill(merge, lane);
		if (unlikely(ret < 0))
			return ret;
		first.time_ns = likely(ret) ? lane_record(lane)->time_ns : UINT64_MAX;
	}
	return 0;
}
