/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For each file, the last task to dirty a clean page of it, so that writeback can be
 * charged to that task. A table of fixed size, which no handler waits for.
 */
#ifndef IOTRACE_FS_WRITEBACK_OWNER_H
#define IOTRACE_FS_WRITEBACK_OWNER_H

#include "core/trace.h"

/* Process context. deinit follows the detaching of the hooks. */
size_t iotrace_writeback_owner_memory(const struct iotrace_config *config);
int iotrace_writeback_owner_init(struct iotrace_trace *trace);
void iotrace_writeback_owner_deinit(struct iotrace_trace *trace);

/* Any context but NMI, under the lock of @mapping's pages: one of them has become dirty. */
void iotrace_writeback_owner_note(struct iotrace_trace *trace, struct address_space *mapping);

/* With interrupts off. The ID of the FILE record from when @inode was last dirtied, or 0. */
u64 iotrace_writeback_owner_name(struct iotrace_trace *trace, struct inode *inode);

/*
 * With interrupts off. If @bio writes back what another process dirtied, makes that
 * the owner in @entry, with its filter result and cgroup, and returns true.
 */
bool iotrace_writeback_owner_take_over(struct iotrace_trace *trace,
				       struct iotrace_inflight_entry *entry, struct bio *bio);

#endif
