/* SPDX-License-Identifier: GPL-2.0 */
/* Counts I/Os on each CPU, in place of their records. <linux/iotrace_tally.h> has the rules. */
#ifndef IOTRACE_BLOCK_TALLY_H
#define IOTRACE_BLOCK_TALLY_H

#include "block/inflight.h"
#include "core/trace.h"

struct genl_info;

/* Process context. A trace without tallies takes no memory for them. */
size_t iotrace_tally_memory(const struct iotrace_config *config);
int iotrace_tally_init(struct iotrace_trace *trace);
void iotrace_tally_deinit(struct iotrace_trace *trace);
/* With the trace locked. */
int iotrace_tally_command(struct genl_info *info, struct iotrace_trace *trace);

/*
 * Any context but NMI, within a write to the ring that began at @now. @entry has ended, on the disk
 * with that @sequence. Returns false if it needs a record.
 */
bool iotrace_tally_add(struct iotrace_trace *trace, const struct iotrace_inflight_entry *entry,
		       u64 now, u32 sequence);

#endif
