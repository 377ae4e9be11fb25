/* SPDX-License-Identifier: GPL-2.0 */
/* Looks over a trace's I/O in flight. Process context, with the trace locked. */
#ifndef IOTRACE_BLOCK_INFLIGHT_LIST_H
#define IOTRACE_BLOCK_INFLIGHT_LIST_H

#include "block/source.h"

/* An estimate, since handlers may be running. */
u64 iotrace_inflight_list_count(struct iotrace_trace *trace);

/* Moves *@at to the next I/O at least @age_ns old, and describes it. False at the end. */
bool iotrace_inflight_list_next(struct iotrace_trace *trace, u64 age_ns, u32 *at,
				struct iotrace_rec_io_origin *waiting);

/* With the hooks detached. Accounts for what is left, and returns how many are in flight. */
u64 iotrace_inflight_list_settle(struct iotrace_trace *trace);

#endif
