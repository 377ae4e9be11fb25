// SPDX-License-Identifier: GPL-2.0
/* Every CPU at once in the module's own tables, which are small, so that entries change hands. */
#include "block/inflight.c"
#include "core/cache.c"
#include "core/task_table.c"

#define ROUNDS 50000
#define KEYS   8 /* of each CPU, in flight */

_Thread_local unsigned int this_cpu;
static struct iotrace_inflight inflight;
static struct iotrace_cache cache;
static struct iotrace_task_table tasks;
static atomic_t claimed, listed, copied, entered;

struct cached {
	struct iotrace_slot slot;
	u64 key, count, check;
};

/* Ends the I/O of one of the CPU's keys, or begins it. */
static void use_inflight(struct iotrace_inflight_entry **held, const void *key, u64 serial)
{
	struct iotrace_inflight_entry *entry = iotrace_inflight_find(&inflight, key);

	assert(entry == *held);
	if (entry) {
		assert(entry->io.sector == entry->io.start_ns && entry->io.pid == this_cpu);
		iotrace_inflight_release(&inflight, entry);
		*held = NULL;
		return;
	}
	entry = iotrace_inflight_claim(&inflight, key);
	*held = entry;
	if (!entry)
		return;
	assert(!entry->io.sector);
	entry->io.sector = serial;
	entry->io.pid = this_cpu;
	WRITE_ONCE(entry->io.start_ns, serial);
	/* As iotrace_io_list() does. */
	smp_store_release(&entry->listed, true);
	atomic_inc(&claimed);
}

static void list_inflight(u32 index)
{
	struct iotrace_inflight_entry copy, *entry = iotrace_inflight_next(&inflight, &index);

	if (!entry || !iotrace_inflight_copy(&copy, entry))
		return;
	assert(copy.io.sector == copy.io.start_ns && copy.io.pid == copy.io.sector % CPUS);
	atomic_inc(&listed);
}

static void change_cached(u64 key, bool only_known)
{
	bool is_new = false;
	int at = only_known ? iotrace_cache_lock_known(&cache, key) :
			      iotrace_cache_lock(&cache, key, &is_new);
	struct cached *entry;

	if (at < 0)
		return;
	entry = iotrace_cache_slot(&cache, at);
	assert(is_new || (entry->key == key && entry->check == ~entry->count));
	entry->key = key;
	entry->check = ~++entry->count;
	iotrace_cache_unlock(&cache, at, key % 2);
}

static void read_cached(u64 key, bool drops)
{
	struct cached copy;
	int at = iotrace_cache_read(&cache, key, &copy, sizeof(copy));

	if (at < 0)
		return;
	assert(copy.key == key && copy.check == ~copy.count);
	atomic_inc(&copied);
	if (drops)
		iotrace_cache_drop(&cache, at, key);
}

/* Frees the entry of one of the CPU's tasks, or claims one. */
static void use_task(struct task_struct *task, u64 **held)
{
	u64 *data = iotrace_task_table_find(&tasks, task, 0);

	assert(data == *held);
	if (data) {
		assert(*data == task->pid);
		iotrace_task_table_release(&tasks, task, 0);
		*held = NULL;
		return;
	}
	*held = iotrace_task_table_claim(&tasks, task, 0);
	if (!*held)
		return;
	**held = task->pid;
	atomic_inc(&entered);
}

static void *work(void *cpu)
{
	struct iotrace_inflight_entry *held[KEYS] = { 0 };
	unsigned int seed = this_cpu = (unsigned long)cpu;
	struct task_struct own[KEYS];
	u64 *data[KEYS] = { 0 };

	for (u64 round = 1; round <= ROUNDS; round++) {
		unsigned int which = rand_r(&seed) % KEYS;

		use_inflight(&held[which], &held[which], round * CPUS + this_cpu);
		own[which].pid = which * CPUS + this_cpu;
		use_task(&own[which], &data[which]);
		list_inflight(rand_r(&seed) % iotrace_inflight_capacity(&inflight));
		change_cached(1 + rand_r(&seed) % 12, round % 2);
		read_cached(1 + rand_r(&seed) % 12, !(round % 16));
		if (!(round % 256))
			sched_yield();
	}
	return NULL;
}

int main(void)
{
	pthread_t threads[CPUS];

	assert(!iotrace_inflight_init(&inflight, 2 * IOTRACE_INFLIGHT_WAYS));
	assert(!iotrace_cache_init(&cache, IOTRACE_CACHE_WAYS, sizeof(struct cached)));
	assert(!iotrace_task_table_init(&tasks, 2 * IOTRACE_TASK_WAYS));
	for (unsigned long cpu = 0; cpu < CPUS; cpu++)
		pthread_create(&threads[cpu], NULL, work, (void *)cpu);
	for (unsigned int cpu = 0; cpu < CPUS; cpu++)
		pthread_join(threads[cpu], NULL);
	assert(claimed > ROUNDS / 4 && listed > ROUNDS / 4 && copied > ROUNDS / 4);
	assert(entered > ROUNDS / 4);
	return 0;
}
