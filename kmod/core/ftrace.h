/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A kprobe at a function's entry is built on ftrace. With kernel.ftrace_enabled=0 it never fires,
 * and removing it then corrupts ftrace's records. So ftrace is held on while we have kprobes:
 * a write of 0 to that setting fails with EBUSY, as it does under a live patch. Process context.
 */
#ifndef IOTRACE_CORE_FTRACE_H
#define IOTRACE_CORE_FTRACE_H

/* Fails with -EBUSY if ftrace is off. */
int iotrace_ftrace_hold(void);
void iotrace_ftrace_release(void);

#endif
