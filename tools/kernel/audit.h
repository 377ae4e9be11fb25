/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Has the module compare what a trace has seen with the disks' own counters. A reading counts
 * only if it was taken while the trace ran, so whoever stops a trace takes the last one.
 */
#ifndef KERNEL_AUDIT_H
#define KERNEL_AUDIT_H

#include "kernel/module.h"

/* @info must have been read after START. The first audit sets the baseline. */
int audit_run(struct module *module, const struct trace_info *info);
/* An audit if @info says that the trace runs, and then STOP. @stopped may be NULL. */
int audit_and_stop(struct module *module, const struct trace_info *info,
		   struct trace_info *stopped);

#endif
