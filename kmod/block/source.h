/* SPDX-License-Identifier: GPL-2.0 */
/* The source of block I/O, and what it keeps for a trace. */
#ifndef IOTRACE_BLOCK_SOURCE_H
#define IOTRACE_BLOCK_SOURCE_H

#include "block/above.h"
#include "block/audit.h"
#include "block/inflight.h"
#include "core/source.h"

#define IOTRACE_BLOCK_SOURCE 0

/* Written only by its CPU, with interrupts off. */
struct iotrace_block_cpu {
	u64 untracked;		/* starts that found the table full */
	u64 merged;		/* requests that were merged into others */
	u64 merged_entries;	/* those of them that had an entry, once that is freed */
	struct pt_regs *probed; /* while a kprobe reports a start, in a trace with places */
	u64 named_disks[64];	/* what has been named here of late */
	u64 bases[IOTRACE_DELTA_BASES][IOTRACE_DELTA_WORDS]; /* of its IO_DELTA records */
	u64 base_selves[IOTRACE_DELTA_BASES]; /* the self of the entry that each was last; or 0 */
	struct iotrace_seen seen[IOTRACE_AUDIT_PLACES];
};

/* Likewise. An I/O's parts are gathered from those of its bios. */
struct iotrace_block_scratch {
	struct iotrace_parts of_bio, of_io;
};

struct iotrace_engine_state {
	enum iotrace_engine kind;
	bool starts_by_bio; /* starts are reported without their request */
	bool follows_bios;  /* their origins are kept */
	bool has_plain;	    /* plain.h is in use */
	bool sees_throttle; /* from before io.max holds them */
	bool can_miss_ends; /* nothing stands in for a completion kprobe that is skipped */
	const struct iotrace_hook *single_end, *batch_end;
};

struct iotrace_block {
	/* Constant once it is set up. */
	struct iotrace_inflight inflight;
	struct iotrace_block_cpu __percpu *cpus;
	struct iotrace_audit *audit;
	struct iotrace_engine_state engine;
	struct iotrace_tallies *tallies; /* for each CPU; or NULL */

	/* Only in a trace with origins. */
	struct iotrace_cache origins;
	struct iotrace_cache lists; /* of parts */
	struct iotrace_above above;
	struct iotrace_block_scratch __percpu *scratch[2]; /* a task's is the second */

	/* Any handler may set these, and none clears them. */
	bool table_full;   /* a start has found no entry */
	bool has_stacked;  /* a device without requests has had I/O */
	bool has_unqueued; /* a bio has got an origin before it was queued */

	u64 in_flight; /* when the trace stopped; read only once its state says that it has */
};

extern const struct iotrace_source iotrace_block_source;

static __always_inline struct iotrace_block *iotrace_block(const struct iotrace_trace *trace)
{
	return iotrace_source_state(trace, IOTRACE_BLOCK_SOURCE, struct iotrace_block);
}

static __always_inline struct iotrace_inflight *iotrace_inflight(const struct iotrace_trace *trace)
{
	return &iotrace_block(trace)->inflight;
}

/* With interrupts off. A task has its own, since it may let interrupts in while it uses that. */
static inline struct iotrace_block_scratch *iotrace_block_scratch(const struct iotrace_trace *trace)
{
	return this_cpu_ptr(iotrace_block(trace)->scratch[!!in_task()]);
}

/* The CPU's own counter; call with interrupts off. */
#define iotrace_block_count(trace, counter) __this_cpu_inc(iotrace_block(trace)->cpus->counter)

#endif
