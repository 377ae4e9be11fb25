/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For each file, the last task to dirty a clean page of it, so that writeback can be
 * charged to that task. A table of fixed size, which no handler waits for.
 */
#ifndef IOTRACE_FS_WRITEBACK_OWNER_H
#define IOTRACE_FS_WRITEBACK_OWNER_H

#include "core/trace.h"

struct address_space;
struct inode;

struct iotrace_writeback_owner {
	u32 sequence; /* odd while a writer, which made it so with cmpxchg, has the entry */
	u32 pid;
	u32 tid;
	u8 filter_result;
	bool is_kernel;
	bool pending; /* its last dirty page has not been seen to go; only a hint */
	u64 file;     /* 0 if the entry is free */
	u64 name;     /* the ID of its FILE record, or 0 */
	u64 cgroup;
	unsigned long when; /* jiffies */
	char comm[IOTRACE_COMM_SIZE];
} ____cacheline_aligned;

size_t iotrace_writeback_owner_memory(const struct iotrace_config *config);

/* Any context but NMI, under the lock of @mapping's pages: one of them has become dirty. */
void iotrace_writeback_owner_note(struct iotrace_trace *trace, struct address_space *mapping);

/* With interrupts off. The ID of the FILE record from when @inode was last dirtied, or 0. */
u64 iotrace_writeback_owner_name(struct iotrace_trace *trace, struct inode *inode);

/* With interrupts off, as @inode is written back. Copies its entry, or returns false. */
bool iotrace_writeback_owner_find(struct iotrace_trace *trace, struct inode *inode,
				  struct iotrace_writeback_owner *owner);

#endif
