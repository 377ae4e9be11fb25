/* SPDX-License-Identifier: GPL-2.0 */
/* An engine is a choice of hooks that sees each request's start, issue and completion. */
#ifndef IOTRACE_BLOCK_ENGINE_H
#define IOTRACE_BLOCK_ENGINE_H

#include <linux/blk-mq.h>

#include "block/source.h"

/* Process context. Attaches the engine that was asked for, and every other hook of the source. */
int iotrace_engine_attach(struct iotrace_trace *trace, struct netlink_ext_ack *extack);

/* Any context. Whether the kernel has ever skipped one of the trace's completion kprobes. */
static inline bool iotrace_engine_skipped_ends(const struct iotrace_trace *trace)
{
	const struct iotrace_hook *single = READ_ONCE(iotrace_block(trace)->engine.single_end);
	const struct iotrace_hook *batch = READ_ONCE(iotrace_block(trace)->engine.batch_end);

	return (single && READ_ONCE(single->kprobe.nmissed)) ||
	       (batch && READ_ONCE(batch->kprobe.nmissed));
}

/*
 * Any context. A request that may be older than the trace may have no entry, and then
 * nothing would show that its kprobe was skipped. The kprobes leave its end to the
 * tracepoint that stands in for them, where there is one.
 */
static inline bool iotrace_engine_leaves_end(const struct iotrace_trace *trace,
					     const struct request *rq)
{
	return !iotrace_block(trace)->engine.can_miss_ends &&
	       rq->start_time_ns <= (READ_ONCE(trace->start_ns) ?: U64_MAX);
}

#endif
