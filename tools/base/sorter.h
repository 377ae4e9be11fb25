/* SPDX-License-Identifier: GPL-2.0 */
/* Sorts any number of items in fixed memory. What does not fit goes to a file with no name. */
#ifndef BASE_SORTER_H
#define BASE_SORTER_H

#include <sys/types.h>

#include "base/out.h"

#define SORTER_MEMORY	(16U << 20)
#define SORTER_DATA_MAX 4096

/* Items come out by group, then by time, then in the order in which they were added. */
struct sorted {
	u64 time_ns;
	u64 group : 48;
	u64 size : 16; /* of the data */
	char data[];
};

struct run;

/* Zeroed, it is empty. */
struct sorter {
	size_t memory; /* 0 stands for SORTER_MEMORY; else at least two of the largest item */

	char *items;
	size_t used;
	struct sorted **order;
	size_t count;
	struct out *spill;
	off_t spilled;
	struct run *runs;
	size_t nr_runs;
};

int sorter_add(struct sorter *sorter, u64 group, u64 time_ns, const void *data, size_t size);
/* Calls @each on every item, until one fails. Only sorter_deinit() may follow. */
int sorter_drain(struct sorter *sorter, int (*each)(void *data, const struct sorted *item),
		 void *data);
void sorter_deinit(struct sorter *sorter);

#endif
