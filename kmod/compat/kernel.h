/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the module needs of a kernel, and the differences that belong to no other header here.
 * Each difference has one probe in features/, which defines HAVE_NAME, and one shim.
 */
#ifndef IOTRACE_COMPAT_KERNEL_H
#define IOTRACE_COMPAT_KERNEL_H

#include <linux/irq_work.h>
#include <net/genetlink.h>

#include "features.h"

/* Block tracepoints lost their queue in two steps: of requests in 5.10.137, of bios in 5.11. */
#if !defined(HAVE_BIO_BLKCG_CSS) && !(defined(HAVE_RQ_TRACE_ALONE) && defined(HAVE_BIO_TRACE_QUEUE))
#error "iotrace needs the headers of Linux 5.10 from 5.10.137 on, or of 6.1 or later"
#endif
#if !defined(CONFIG_RELAY) || !defined(CONFIG_DEBUG_FS) || !defined(CONFIG_GLOB)
#error "iotrace needs a kernel with CONFIG_RELAY, CONFIG_DEBUG_FS and CONFIG_GLOB"
#endif
#if !defined(CONFIG_CGROUPS) || !defined(CONFIG_NET) || !defined(CONFIG_FSNOTIFY)
#error "iotrace needs a kernel with CONFIG_CGROUPS, CONFIG_NET and CONFIG_FSNOTIFY"
#endif
/*
 * Older kernels look up the target of a nofault copy under a lock that sleeps on RT, and
 * ours are made with interrupts off. That was mended shortly before this tracepoint came.
 */
#if defined(CONFIG_PREEMPT_RT) && defined(CONFIG_HARDENED_USERCOPY) && !defined(HAVE_BLOCK_IO_START)
#error "on PREEMPT_RT with CONFIG_HARDENED_USERCOPY, iotrace needs Linux 6.5 or later"
#endif
#ifndef CONFIG_64BIT
#error "iotrace reads 64-bit counters without a lock, so it needs a 64-bit kernel"
#endif

#ifndef IRQ_WORK_INIT_HARD
#define IRQ_WORK_INIT_HARD(fn) \
	((struct irq_work){ .flags = ATOMIC_INIT(IRQ_WORK_HARD_IRQ), .func = (fn) })
#endif

/* Of relay's callbacks, which it used to fill in. */
#ifdef HAVE_RELAY_CONST
#define IOTRACE_RELAY_CONST const
#else
#define IOTRACE_RELAY_CONST
#endif

#ifdef HAVE_GENL_INFO_DUMP
#define iotrace_dump_attrs(cb) (genl_info_dump(cb)->attrs)
#else
#define iotrace_dump_attrs(cb) (genl_dumpit_info(cb)->attrs)
#endif

#endif
