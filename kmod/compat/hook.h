/* SPDX-License-Identifier: GPL-2.0 */
/* Kprobes, tracepoints and ftrace. */
#ifndef IOTRACE_COMPAT_HOOK_H
#define IOTRACE_COMPAT_HOOK_H

#include <linux/kprobes.h>
#include <linux/ptrace.h>
#include <linux/tracepoint.h>

#include "compat/kernel.h"

#ifndef CONFIG_KRETPROBES
#define get_kretprobe(ri) ((void)(ri), (struct kretprobe *)NULL)
#elif !HAVE_GET_KRETPROBE
#define get_kretprobe(ri) ((ri)->rp)
#endif

#if HAVE_FTRACE_REGS
#define IOTRACE_FTRACE_REGS struct ftrace_regs *regs
#else
#define IOTRACE_FTRACE_REGS struct pt_regs *regs
#endif

#ifndef CONFIG_TRACEPOINTS
#define for_each_kernel_tracepoint(fn, data) ((void)(fn), (void)(data))
#define tracepoint_probe_register(...)	     (-EOPNOTSUPP)
#define tracepoint_probe_unregister(tp, ...) ((void)(tp), 0)
#endif

/*
 * When GCC changes the arguments of a static function it also changes the name,
 * so a kprobe fails to attach. Clang keeps the name, and a handler would follow
 * a wrong pointer.
 */
#define IOTRACE_STATIC_ARGS_HOLD IS_ENABLED(CONFIG_CC_IS_GCC)

#endif
