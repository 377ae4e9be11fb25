// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <unistd.h>
#include <utlist.h>

#include "base/array.h"
#include "base/error.h"
#include "base/units.h"
#include "kernel/overflow.h"

#define BLOCK_SIZE (1U << 18)
/* A reader that shares its CPU is held up again and again, and new pages would cost it more. */
#define SPARE_BLOCKS 32
/* A million stacks a second fill a default buffer in some 30 ms. */
#define LOOK_EVERY_NS (4 * NSEC_PER_MSEC)

struct overflow_block {
	struct overflow_block *prev, *next;
	size_t start, end;
	char data[BLOCK_SIZE];
};

struct overflow_queue {
	int fd;
	struct overflow_block *blocks; /* none is empty */
};

int overflow_add(struct overflow *overflow, int fd)
{
	struct overflow_queue queue = { .fd = fd };
	int err;

	background_lock(&overflow->background);
	err = array_add(&overflow->queues, &overflow->count, &queue, sizeof(queue));
	background_unlock(&overflow->background);
	return err;
}

static struct overflow_block *block_get(struct overflow *overflow)
{
	struct overflow_block *block = overflow->spares;

	if (!block)
		return overflow->bytes < OVERFLOW_MAX ? malloc(sizeof(*block)) : NULL;
	LL_DELETE(overflow->spares, block);
	overflow->nr_spares--;
	return block;
}

static void block_put(struct overflow *overflow, struct overflow_block *block)
{
	if (overflow->nr_spares == SPARE_BLOCKS) {
		free(block);
		return;
	}
	LL_PREPEND(overflow->spares, block);
	overflow->nr_spares++;
}

/* Returns whether there may be more. The reader will meet any error by itself. */
static bool queue_fill(struct overflow *overflow, struct overflow_queue *queue)
{
	struct overflow_block *last = queue->blocks ? queue->blocks->prev : NULL, *block = last;
	ssize_t got;

	if (!queue->blocks || last->end == BLOCK_SIZE) {
		block = block_get(overflow);
		if (!block)
			return false;
		block->start = block->end = 0;
	}
	got = read(queue->fd, block->data + block->end, BLOCK_SIZE - block->end);
	if (got <= 0) {
		if (block != last)
			block_put(overflow, block);
		return false;
	}
	if (block != last) {
		DL_APPEND(queue->blocks, block);
		overflow->bytes += BLOCK_SIZE;
	}
	block->end += got;
	return block->end == BLOCK_SIZE;
}

static void *overflow_run(void *data)
{
	struct overflow *overflow = data;
	struct background *background = &overflow->background;

	background_lock(background);
	while (!background->is_ending) {
		bool more = overflow->is_busy && !overflow->has_read;

		while (more) {
			more = false;
			for (size_t i = 0; i < overflow->count; i++)
				more |= queue_fill(overflow, &overflow->queues[i]);
		}
		overflow->has_read = false;
		background_wait(background, overflow->is_busy ? LOOK_EVERY_NS : 0);
	}
	background_unlock(background);
	return NULL;
}

int overflow_start(struct overflow *overflow)
{
	return background_start(&overflow->background, overflow_run, overflow);
}

void overflow_set_busy(struct overflow *overflow, bool is_busy)
{
	background_lock(&overflow->background);
	overflow->is_busy = is_busy;
	overflow->has_read = true;
	if (is_busy)
		background_wake(&overflow->background);
	background_unlock(&overflow->background);
}

static void queue_drop_first(struct overflow *overflow, struct overflow_queue *queue)
{
	struct overflow_block *block = queue->blocks;

	DL_DELETE(queue->blocks, block);
	overflow->bytes -= BLOCK_SIZE;
	block_put(overflow, block);
}

ssize_t overflow_read(struct overflow *overflow, size_t number, void *to, size_t size)
{
	struct overflow_queue *queue;
	struct overflow_block *block;
	ssize_t got;

	background_lock(&overflow->background);
	overflow->has_read = true;
	queue = &overflow->queues[number];
	block = queue->blocks;
	if (block) {
		got = (ssize_t)min_u64(size, block->end - block->start);
		memcpy(to, block->data + block->start, got);
		block->start += got;
		if (block->start == block->end)
			queue_drop_first(overflow, queue);
	} else {
		got = TEMP_FAILURE_RETRY(read(queue->fd, to, size));
	}
	background_unlock(&overflow->background);
	return got;
}

void overflow_deinit(struct overflow *overflow)
{
	background_finish(&overflow->background);
	for (size_t i = 0; i < overflow->count; i++) {
		while (overflow->queues[i].blocks)
			queue_drop_first(overflow, &overflow->queues[i]);
		close(overflow->queues[i].fd);
	}
	while (overflow->spares)
		free(block_get(overflow));
	free(overflow->queues);
}
