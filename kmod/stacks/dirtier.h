/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The stacks that dirtied blocks of the page cache, for a trace with IOTRACE_F_DEFERRED. A @file is
 * any key of an inode, and an @owner is a number of core/owners.h.
 * Any context but NMI, with interrupts off, outside a write to the ring.
 */
#ifndef IOTRACE_STACKS_DIRTIER_H
#define IOTRACE_STACKS_DIRTIER_H

#include "stacks/source.h"

struct address_space;

struct iotrace_dirtying {
	struct address_space *mapping;
	u64 file;
	u64 offset;
	u32 bytes;
	u32 owner;
	bool is_write; /* into a folio that is dirty already; else it is a whole folio */
};

/* Process context. */
size_t iotrace_dirtier_memory(const struct iotrace_config *config);
int iotrace_dirtier_init(struct iotrace_trace *trace);

/* The current task does it, whether that is traced or not. */
void iotrace_dirtier_note(struct iotrace_trace *trace, const struct iotrace_dirtying *dirtying);
/* The ticket of the first stack with which @owner has dirtied any of @bytes at @offset; or 0. */
u64 iotrace_dirtier_find(struct iotrace_trace *trace, u64 file, u64 offset, u32 bytes, u32 owner);

#endif
