// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/units.h"
#include "unwind/changes.h"

#define QUEUE_BYTES_MAX (64U << 20)

struct watched_cpu {
	struct mmap_events events;
	u64 life;
};

struct queued_change {
	struct change change; /* owns its path */
	u64 serial;
};

static size_t change_bytes(const struct change *change)
{
	return sizeof(struct queued_change) + (change->map.path ? strlen(change->map.path) : 0);
}

static int changes_add(void *data, const struct change *given)
{
	struct changes *changes = data;
	struct queued_change queued = { *given, changes->serial };

	/* When the queue is full, its last item becomes a gap that takes in all that follows. */
	if (changes->bytes > QUEUE_BYTES_MAX) {
		struct change *last = &changes->queue[changes->count - 1].change;

		last->kind = CHANGE_GAP;
		last->time_ns = min_u64(last->time_ns, given->time_ns);
		last->until_ns = clock_ns(CLOCK_MONOTONIC);
		return 0;
	}
	if (given->map.path) {
		queued.change.map.path = strdup(given->map.path);
		if (!queued.change.map.path)
			return fail_memory();
	}
	if (array_add(&changes->queue, &changes->count, &queued, sizeof(queued))) {
		free((char *)queued.change.map.path);
		return ERR_FAILED;
	}
	changes->serial++;
	changes->bytes += change_bytes(given);
	return 0;
}

/*
 * An event stops for good when its CPU goes offline. This folder is made anew each time
 * that the CPU comes back, so its inode tells one life from the next. 0 if offline.
 */
static u64 cpu_life(int cpu)
{
	struct stat status;
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/topology", cpu);
	return stat(path, &status) ? 0 : status.st_ino;
}

static int changes_watch(struct changes *changes, int cpu, u64 life)
{
	struct watched_cpu *watched = &changes->cpus[cpu];

	mmap_events_close(&watched->events);
	if (mmap_events_open_cpu(&watched->events, cpu))
		watched->life = life;
	else if (errno != ENODEV)
		return fail(
			"cannot follow mappings on CPU %d, for --stack: %m; run this as root, where perf events are allowed",
			cpu);
	return 0;
}

int changes_init(struct changes *changes)
{
	int count = (int)sysconf(_SC_NPROCESSORS_CONF), err = 0;

	*changes = (struct changes){
		.cpus = calloc(count, sizeof(*changes->cpus)),
		.read_ns = clock_ns(CLOCK_MONOTONIC),
	};
	if (!changes->cpus)
		return fail_memory();
	changes->nr_cpus = count;
	for (int cpu = 0; cpu < count && !err; cpu++)
		err = changes_watch(changes, cpu, cpu_life(cpu));
	return err;
}

void changes_deinit(struct changes *changes)
{
	for (size_t i = 0; i < changes->nr_cpus; i++)
		mmap_events_close(&changes->cpus[i].events);
	for (size_t i = changes->next; i < changes->count; i++)
		free((char *)changes->queue[i].change.map.path);
	free(changes->cpus);
	free(changes->queue);
}

static int changes_read_cpu(struct changes *changes, int cpu)
{
	struct change gap = { .kind = CHANGE_GAP, .time_ns = changes->read_ns };
	struct watched_cpu *watched = &changes->cpus[cpu];
	int err = watched->events.page ? mmap_events_read(&watched->events, changes_add, changes) :
					 0;
	u64 life = cpu_life(cpu);

	if (err || life == watched->life)
		return err;
	watched->life = 0;
	err = changes_watch(changes, cpu, life);
	gap.until_ns = clock_ns(CLOCK_MONOTONIC);
	return err ?: changes_add(changes, &gap);
}

static int compare_queued(const void *left, const void *right)
{
	const struct queued_change *a = left, *b = right;

	return compare_u64(&a->change.time_ns, &b->change.time_ns) ?:
		       compare_u64(&a->serial, &b->serial);
}

int changes_read(struct changes *changes)
{
	u64 now_ns = clock_ns(CLOCK_MONOTONIC), serial = changes->serial;
	int err = 0;

	changes->count -= changes->next;
	if (changes->next)
		memmove(changes->queue, changes->queue + changes->next,
			changes->count * sizeof(*changes->queue));
	changes->next = 0;
	for (size_t cpu = 0; cpu < changes->nr_cpus && !err; cpu++)
		err = changes_read_cpu(changes, (int)cpu);
	changes->read_ns = now_ns;
	if (serial != changes->serial || changes->bytes > QUEUE_BYTES_MAX)
		array_sort(changes->queue, changes->count, sizeof(*changes->queue), compare_queued);
	return err;
}

int changes_take(struct changes *changes, u64 time_ns, change_fn each, void *data)
{
	int err = 0;

	while (!err && changes->next < changes->count &&
	       changes->queue[changes->next].change.time_ns <= time_ns) {
		struct change *change = &changes->queue[changes->next++].change;

		err = each(data, change);
		changes->bytes -= change_bytes(change);
		free((char *)change->map.path);
	}
	return err;
}

u64 changes_latest(const struct changes *changes, u32 pid)
{
	u64 latest_ns = 0;

	for (size_t i = changes->next; i < changes->count; i++) {
		const struct change *change = &changes->queue[i].change;

		if (change->kind == CHANGE_GAP)
			latest_ns = max_u64(latest_ns, change->until_ns);
		else if (change->pid == pid && change->kind != CHANGE_EXIT)
			latest_ns = max_u64(latest_ns, change->time_ns);
	}
	return latest_ns;
}
