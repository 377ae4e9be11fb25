/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a source remembers of a thread from one hook to another, for as long as the thread is in the
 * midst of something. The table's size is fixed, so a handler takes no lock and allocates nothing.
 * A thread has at most one entry for each source.
 */
#ifndef IOTRACE_CORE_TASK_TABLE_H
#define IOTRACE_CORE_TASK_TABLE_H

#include <linux/sched.h>

#define IOTRACE_TASK_WAYS      8 /* the keys fill a cache line */
#define IOTRACE_TASK_DATA_SIZE 56

struct iotrace_task {
	u64 data[IOTRACE_TASK_DATA_SIZE / sizeof(u64)];
	pid_t tid; /* tells the thread from an earlier one at its address, whose end was not seen */
};

struct iotrace_task_set {
	unsigned long keys[IOTRACE_TASK_WAYS]; /* 0 when free; whoever sets one holds its entry */
	struct iotrace_task tasks[IOTRACE_TASK_WAYS];
};

struct iotrace_task_table {
	struct iotrace_task_set *sets;
	u32 mask;
};

/* Process context. @threads is at least IOTRACE_TASK_WAYS. A zeroed table needs no deinit. */
size_t iotrace_task_table_memory(u32 threads);
int iotrace_task_table_init(struct iotrace_task_table *table, u32 threads);
void iotrace_task_table_deinit(struct iotrace_task_table *table);

/*
 * Any context, with interrupts off but for a release. @source is a source's index, and that source
 * sees to it that only one CPU at a time uses its entry for @task. The data has
 * IOTRACE_TASK_DATA_SIZE bytes.
 */

/* Returns the data, or NULL if @task has no entry. */
void *iotrace_task_table_find(struct iotrace_task_table *table, struct task_struct *task,
			      unsigned int source);
/* Returns the data, for the caller to fill anew; or NULL if the table is full. */
void *iotrace_task_table_claim(struct iotrace_task_table *table, struct task_struct *task,
			       unsigned int source);
/* Frees @task's entry, if it has one. */
void iotrace_task_table_release(struct iotrace_task_table *table, struct task_struct *task,
				unsigned int source);

#endif
