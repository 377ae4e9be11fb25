// SPDX-License-Identifier: GPL-2.0
#include <linux/hash.h>
#include <linux/log2.h>

#include "core/table.h"
#include "core/task_table.h"

size_t iotrace_task_table_memory(u32 threads)
{
	return roundup_pow_of_two(threads) / IOTRACE_TASK_WAYS * sizeof(struct iotrace_task_set);
}

int iotrace_task_table_init(struct iotrace_task_table *table, u32 threads)
{
	table->mask = roundup_pow_of_two(threads) / IOTRACE_TASK_WAYS - 1;
	table->sets = iotrace_table_alloc(iotrace_task_table_memory(threads));
	return table->sets ? 0 : -ENOMEM;
}

void iotrace_task_table_deinit(struct iotrace_task_table *table)
{
	vfree(table->sets);
}

static struct iotrace_task_set *tasks_set(const struct iotrace_task_table *table, unsigned long key)
{
	return &table->sets[hash_long(key, 32) & table->mask];
}

/* Returns the way that has @key, or IOTRACE_TASK_WAYS. */
static __always_inline unsigned int tasks_search(struct iotrace_task_set *set, unsigned long key)
{
	unsigned int way;

#pragma GCC unroll 8
	for (way = 0; way < IOTRACE_TASK_WAYS; way++)
		if (READ_ONCE(set->keys[way]) == key)
			break;
	return way;
}

void *iotrace_task_table_find(struct iotrace_task_table *table, struct task_struct *task,
			      unsigned int source)
{
	unsigned long key = (unsigned long)task + source;
	struct iotrace_task_set *set = tasks_set(table, key);
	unsigned int way = tasks_search(set, key);

	if (way == IOTRACE_TASK_WAYS || set->tasks[way].tid != task->pid)
		return NULL;
	return set->tasks[way].data;
}

/* Returns the way that @key has or gets, or IOTRACE_TASK_WAYS. */
static unsigned int tasks_take(struct iotrace_task_set *set, unsigned long key)
{
	unsigned int way = tasks_search(set, key);

	if (way < IOTRACE_TASK_WAYS)
		return way;
	for (way = 0; way < IOTRACE_TASK_WAYS; way++)
		if (!READ_ONCE(set->keys[way]) && !cmpxchg(&set->keys[way], 0, key))
			break;
	return way;
}

void *iotrace_task_table_claim(struct iotrace_task_table *table, struct task_struct *task,
			       unsigned int source)
{
	unsigned long key = (unsigned long)task + source;
	struct iotrace_task_set *set = tasks_set(table, key);
	unsigned int way = tasks_take(set, key);

	if (unlikely(way == IOTRACE_TASK_WAYS))
		return NULL;
	set->tasks[way].tid = task->pid;
	return set->tasks[way].data;
}

void iotrace_task_table_release(struct iotrace_task_table *table, struct task_struct *task,
				unsigned int source)
{
	unsigned long key = (unsigned long)task + source;
	struct iotrace_task_set *set = tasks_set(table, key);
	unsigned int way = tasks_search(set, key);

	if (way == IOTRACE_TASK_WAYS)
		return;
	/* Pairs with the cmpxchg of the next claim: we have finished with the entry. */
	smp_store_release(&set->keys[way], 0);
}
