/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of a wait, while it is being explained. */
#ifndef WAIT_PARTS_H
#define WAIT_PARTS_H

#include "wait/history.h"

/* The most threads that a chain has, with the waiter. */
#define CHAIN_MAX 8

/* A limit that a cgroup, or one above it, may have. */
enum limit {
	LIMIT_NONE,
	LIMIT_IO_MAX,
	LIMIT_IO_COST,
	LIMIT_IO_LATENCY,
	LIMIT_MEMORY,
	LIMIT_CPU,
};

struct chain_link {
	struct place *place;
	u32 pid, tid;
	char comm[IOTRACE_COMM_SIZE];
};

struct draft_part {
	u64 ns;
	struct party culprit;
	u64 limited; /* with a limit: the cgroup that met it. Who set it is looked up later */
	u32 dev;
	u32 mount; /* with CAUSE_REMOTE: the number of its file system, or 0 */
	u8 cause, root, limit;
	u8 nr_links;
	u64 chain_ns; /* the chain is that of the longest stretch, which lasted this long */
	struct chain_link links[CHAIN_MAX];
};

/* With count 0, it is empty. */
struct draft_parts {
	size_t count;
	struct draft_part items[WAIT_PARTS_MAX + 1];
};

/* When there is no room, two small parts of one cause become one, without what they differ in. */
void parts_add(struct draft_parts *parts, const struct draft_part *part);

#endif
