/* SPDX-License-Identifier: GPL-2.0 */
/* A trace's probes in user programs. */
#ifndef IOTRACE_UPROBE_H
#define IOTRACE_UPROBE_H

#include "trace.h"

struct genl_info;

/* Process context, with the trace locked. */
int iotrace_uprobes_init(struct iotrace_trace *trace, struct netlink_ext_ack *extack);
/* Arms the sites of a PROBE message that has passed its policy, in the sender's context. */
int iotrace_uprobes_add(struct iotrace_trace *trace, struct genl_info *info);
/* Returns once every breakpoint is gone and no handler is running. */
void iotrace_uprobes_detach(struct iotrace_trace *trace);

/* In a task, known until now as @tid, that exits or has just run exec. Takes no lock. */
void iotrace_uprobes_leave(struct iotrace_trace *trace, pid_t tid, bool is_exec);

#endif
