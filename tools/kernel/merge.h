/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Merges the CPUs' buffers, each already in time order, at a cost of log(CPUs) a
 * record and in memory that depends only on their number. Zeroed, it is empty.
 */
#ifndef KERNEL_MERGE_H
#define KERNEL_MERGE_H

#include "kernel/io_delta.h"
#include "kernel/overflow.h"

struct lane {
	u32 cpu;
	char *data;
	char *start, *end; /* of what is unread in data */
	size_t size;
	struct io_delta_bases bases;
};

/* A lane, and the time of its first record; UINT64_MAX if it has none yet. */
struct entrant {
	u64 time_ns;
	size_t place; /* among the lanes */
};

struct merge {
	struct lane *lanes;
	struct entrant *tree; /* room for two for each lane */
	size_t count;
	struct overflow overflow; /* has the buffers, in the order of the lanes */
};

/* Takes over @fd, also if it fails. Reading @fd must never block. */
int merge_add(struct merge *merge, u32 cpu, int fd);
bool merge_has(const struct merge *merge, u32 cpu);
void merge_deinit(struct merge *merge);

/*
 * Passes each valid record from before @watermark to @put, in order, until @put fails. A delta
 * goes as the I/O that it stands for.
 */
int merge_drain(struct merge *merge, u64 watermark,
		int (*put)(void *data, const struct iotrace_rec *rec), void *data);

#endif
