/* SPDX-License-Identifier: GPL-2.0 */
/* The source of file operations, and what it keeps for a trace. */
#ifndef IOTRACE_FILEOP_SOURCE_H
#define IOTRACE_FILEOP_SOURCE_H

#include "core/source.h"

#define IOTRACE_FILEOP_SOURCE 4

/* All zero unless the trace has file operations. */
struct iotrace_fileop {
	struct iotrace_cache pending; /* op.c's */
	atomic_t unseen;	      /* IOTRACE_UNSEEN_* */
	bool sees_uring;
};

extern const struct iotrace_source iotrace_fileop_source;

static __always_inline struct iotrace_fileop *iotrace_fileop(const struct iotrace_trace *trace)
{
	return iotrace_source_state(trace, IOTRACE_FILEOP_SOURCE, struct iotrace_fileop);
}

/* Any context. */
static inline void iotrace_fileop_miss(struct iotrace_trace *trace, u32 what)
{
	if (!(atomic_read(&iotrace_fileop(trace)->unseen) & what))
		atomic_or(what, &iotrace_fileop(trace)->unseen);
}

/* Process context. Each attaches the hooks of one way to ask for an operation. */
int iotrace_fileop_attach_calls(struct iotrace_trace *trace);
int iotrace_fileop_attach_faults(struct iotrace_trace *trace);
int iotrace_fileop_attach_uring(struct iotrace_trace *trace);

/* Whether the kernel has skipped a hook of faults, or one could not be attached. */
bool iotrace_fileop_missed_faults(struct iotrace_trace *trace);

#endif
