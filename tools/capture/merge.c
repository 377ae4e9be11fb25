// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/merge.h"
#include "util/error.h"

/* A lane grows only for a record that is larger. */
#define LANE_SIZE (1U << 15)

int merge_add(struct merge *merge, u32 cpu, int fd)
{
	struct lane *lanes = reallocarray(merge->lanes, merge->count + 1, sizeof(*lanes));
	struct lane **heap = reallocarray(merge->heap, merge->count + 1, sizeof(struct lane *));
	char *data = malloc(LANE_SIZE);

	merge->lanes = lanes ?: merge->lanes;
	merge->heap = heap ?: merge->heap;
	if (!lanes || !heap || !data) {
		free(data);
		close(fd);
		return fail_memory();
	}
	lanes[merge->count++] =
		(struct lane){ .fd = fd, .cpu = cpu, .data = data, .size = LANE_SIZE };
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
	for (size_t i = 0; i < merge->count; i++) {
		close(merge->lanes[i].fd);
		free(merge->lanes[i].data);
	}
	free(merge->lanes);
	free(merge->heap);
	*merge = (struct merge){ 0 };
}

static const struct iotrace_rec *lane_record(const struct lane *lane)
{
	return (const void *)(lane->data + lane->start);
}

/* Returns 1 if it read more, 0 if there is none yet, or an error. */
static int lane_read(struct lane *lane)
{
	ssize_t got;

	memmove(lane->data, lane->data + lane->start, lane->end - lane->start);
	lane->end -= lane->start;
	lane->start = 0;
	if (lane->end == lane->size) {
		char *data = realloc(lane->data, 2 * lane->size);

		if (!data)
			return fail_memory();
		lane->data = data;
		lane->size *= 2;
	}
	do
		got = read(lane->fd, lane->data + lane->end, lane->size - lane->end);
	while (got < 0 && errno == EINTR);
	if (got < 0)
		return errno == EAGAIN ? 0 :
					 fail("cannot read the buffer of CPU %u: %m", lane->cpu);
	lane->end += got;
	return got > 0;
}

/* Returns 1 if the lane now begins with a whole record from before @horizon, 0, or an error. */
static int lane_is_ready(struct lane *lane, u64 horizon)
{
	int ret;

	do {
		const struct iotrace_rec *rec = lane_record(lane);
		size_t has = lane->end - lane->start;

		if (has >= sizeof(*rec) && !record_size_is_valid(rec))
			return fail("the buffer of CPU %u holds something that is not a record",
				    lane->cpu);
		if (has >= sizeof(*rec) && has >= rec->size) {
			lane->time_ns = rec->time_ns;
			return rec->time_ns < horizon;
		}
		ret = lane_read(lane);
	} while (ret > 0);
	return ret;
}

static void heap_sift(struct lane **heap, size_t count, size_t at)
{
	struct lane *lane = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && heap[child + 1]->time_ns < heap[child]->time_ns;
		if (lane->time_ns <= heap[child]->time_ns)
			break;
		heap[at] = heap[child];
	}
	heap[at] = lane;
}

int merge_drain(struct merge *merge, u64 horizon,
		int (*put)(void *data, const struct iotrace_rec *rec), void *data)
{
	struct lane **heap = merge->heap;
	size_t count = 0;
	int ret;

	for (size_t i = 0; i < merge->count; i++) {
		ret = lane_is_ready(&merge->lanes[i], horizon);
		if (ret < 0)
			return ret;
		if (ret)
			heap[count++] = &merge->lanes[i];
	}
	for (size_t i = count / 2; i--;)
		heap_sift(heap, count, i);

	while (count) {
		const struct iotrace_rec *rec = lane_record(heap[0]);

		heap[0]->start += rec->size;
		ret = record_is_valid(rec) ? put(data, rec) : 0;
		ret = ret ?: lane_is_ready(heap[0], horizon);
		if (ret < 0)
			return ret;
		if (!ret)
			heap[0] = heap[--count];
		heap_sift(heap, count, 0);
	}
	return 0;
}
