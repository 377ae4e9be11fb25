/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The files in which a trace has probes. Each has a worker that puts its breakpoints in and takes
 * them out: the kernel fails to do either, for good, on behalf of a task that has been killed.
 */
#ifndef IOTRACE_USER_PROBE_FILE_H
#define IOTRACE_USER_PROBE_FILE_H

#include "user/uprobe.h"

struct genl_info;

/* All four in process context, with the trace locked. */

/* Arms the sites of a PROBE that has passed its policy. Drops the lock while it waits. */
int iotrace_probe_files_add(struct genl_info *info, struct iotrace_trace *trace);
/* IOTRACE_CMD_DISMISS. */
int iotrace_probe_files_dismiss(struct genl_info *info, struct iotrace_trace *trace);
/* Begins to remove every breakpoint. Each file calls iotrace_teardown_continue() in its time. */
void iotrace_probe_files_retire(struct iotrace_trace *trace);
/* Returns the PID of a process that is holding up a removal, or 0. */
u32 iotrace_probe_files_blocker(struct iotrace_trace *trace);

#endif
