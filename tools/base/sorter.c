// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/array.h"
#include "base/sorter.h"

#define ITEM_MAX (sizeof(struct sorted) + SORTER_DATA_MAX)

/* A sorted part of the file, and while merging a window on it. */
struct run {
	off_t at, end;
	char *window;
	struct sorted *next;
	size_t left; /* in the window, from next */
};

static size_t item_size(size_t data_size)
{
	return sizeof(struct sorted) + ALIGN_UP(data_size, sizeof(u64));
}

/* Both the items and the runs' windows lie in memory in the order in which they came. */
static int item_compare(const struct sorted *a, const struct sorted *b)
{
	if (a->group != b->group)
		return a->group < b->group ? -1 : 1;
	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return (a > b) - (a < b);
}

static int order_compare(const void *a, const void *b)
{
	return item_compare(*(struct sorted *const *)a, *(struct sorted *const *)b);
}

static int spill_fail(const char *folder, int error)
{
	return fail("cannot sort in %s: %s; set TMPDIR to a folder with room", folder,
		    strerror(error));
}

/* /tmp is often memory, which is what there is too little of. */
static int sorter_open(struct sorter *sorter)
{
	const char *folder = getenv("TMPDIR");
	char path[PATH_MAX];
	int fd;

	if (!folder || !*folder)
		folder = access("/var/tmp", W_OK) ? "/tmp" : "/var/tmp";
	snprintf(path, sizeof(path), "%s/iotrace-sort.XXXXXX", folder);
	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		return spill_fail(folder, errno);
	unlink(path);
	sorter->spill = malloc(sizeof(*sorter->spill));
	if (!sorter->spill) {
		close(fd);
		return fail_memory();
	}
	out_init(sorter->spill, fd, folder);
	return 0;
}

static int sorter_spill(struct sorter *sorter)
{
	struct run run = { .at = sorter->spilled, .end = sorter->spilled + (off_t)sorter->used };
	int err = sorter->spill ? 0 : sorter_open(sorter);

	if (err)
		return err;
	array_sort(sorter->order, sorter->count, sizeof(void *), order_compare);
	for (size_t i = 0; i < sorter->count; i++)
		out_bytes(sorter->spill, sorter->order[i], item_size(sorter->order[i]->size));
	out_flush(sorter->spill);
	if (sorter->spill->error)
		return spill_fail(sorter->spill->name, sorter->spill->error);
	sorter->spilled = run.end;
	sorter->used = 0;
	sorter->count = 0;
	return array_add(&sorter->runs, &sorter->nr_runs, &run, sizeof(run));
}

int sorter_add(struct sorter *sorter, u64 group, u64 time_ns, const void *data, size_t size)
{
	struct sorted *item;

	if (!sorter->items) {
		sorter->memory = sorter->memory ?: SORTER_MEMORY;
		sorter->items = calloc(1, sorter->memory);
		sorter->order = calloc(sorter->memory / sizeof(*item), sizeof(void *));
	}
	if (!sorter->items || !sorter->order)
		return fail_memory();
	if (sorter->used + item_size(size) > sorter->memory) {
		int err = sorter_spill(sorter);

		if (err)
			return err;
	}
	item = (void *)(sorter->items + sorter->used);
	item->time_ns = time_ns;
	item->group = group;
	item->size = size;
	memcpy(item->data, data, size);
	sorter->order[sorter->count++] = item;
	sorter->used += item_size(size);
	return 0;
}

/* Makes run->next whole, unless the run is over. */
static int run_fill(struct run *run, const struct out *spill, size_t window_size)
{
	size_t size;

	if (run->left >= ITEM_MAX || run->at == run->end)
		return 0;
	memmove(run->window, run->next, run->left);
	run->next = (void *)run->window;
	size = min_u64(window_size - run->left, run->end - run->at);
	errno = EIO;
	if (pread(spill->fd, run->window + run->left, size, run->at) != (ssize_t)size)
		return spill_fail(spill->name, errno);
	run->at += (off_t)size;
	run->left += size;
	return 0;
}

static void heap_sink(struct run *heap, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		struct run parent;

		if (child + 1 < count && item_compare(heap[child + 1].next, heap[child].next) < 0)
			child++;
		if (item_compare(heap[at].next, heap[child].next) < 0)
			return;
		parent = heap[at];
		heap[at] = heap[child];
		heap[child] = parent;
	}
}

static int sorter_merge(struct sorter *sorter, int (*each)(void *, const struct sorted *),
			void *data)
{
	size_t count = sorter->nr_runs;
	size_t window_size = max_u64(sorter->memory / count & ~(sizeof(u64) - 1), 2 * ITEM_MAX);
	struct run *heap = sorter->runs;
	int err = 0;

	free(sorter->items);
	sorter->items = calloc(count, window_size);
	if (!sorter->items)
		return fail_memory();
	for (size_t i = count; !err && i--;) {
		heap[i].window = sorter->items + i * window_size;
		heap[i].next = (void *)heap[i].window;
		err = run_fill(&heap[i], sorter->spill, window_size);
		heap_sink(heap, count, i);
	}
	while (!err && count) {
		size_t size = item_size(heap->next->size);

		err = each(data, heap->next);
		heap->next = (void *)((char *)heap->next + size);
		heap->left -= size;
		err = err ?: run_fill(heap, sorter->spill, window_size);
		if (!heap->left)
			*heap = heap[--count];
		if (!err)
			heap_sink(heap, count, 0);
	}
	return err;
}

int sorter_drain(struct sorter *sorter, int (*each)(void *data, const struct sorted *item),
		 void *data)
{
	int err = 0;

	if (sorter->nr_runs)
		return sorter_spill(sorter) ?: sorter_merge(sorter, each, data);
	array_sort(sorter->order, sorter->count, sizeof(void *), order_compare);
	for (size_t i = 0; !err && i < sorter->count; i++)
		err = each(data, sorter->order[i]);
	return err;
}

void sorter_deinit(struct sorter *sorter)
{
	if (sorter->spill)
		close(sorter->spill->fd);
	free(sorter->spill);
	free(sorter->items);
	free(sorter->order);
	free(sorter->runs);
	*sorter = (struct sorter){ 0 };
}
