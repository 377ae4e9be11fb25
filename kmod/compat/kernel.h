/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the module needs of a kernel, and the differences that belong to no other header here.
 * Each difference has one probe in features/, which defines HAVE_NAME as 1 or 0, and one shim.
 */
#ifndef IOTRACE_COMPAT_KERNEL_H
#define IOTRACE_COMPAT_KERNEL_H

#include <linux/irq_work.h>
#include <net/genetlink.h>

#include "features.h"

#ifndef CONFIG_BLOCK
#error "iotrace needs a kernel with CONFIG_BLOCK"
#endif
#ifndef CONFIG_NET
#error "iotrace needs a kernel with CONFIG_NET"
#endif
#ifndef CONFIG_RELAY
#error "iotrace needs a kernel with CONFIG_RELAY"
#endif
#ifndef CONFIG_DEBUG_FS
#error "iotrace needs a kernel with CONFIG_DEBUG_FS"
#endif
#ifndef CONFIG_GLOB
#error "iotrace needs a kernel with CONFIG_GLOB"
#endif
#ifndef CONFIG_FSNOTIFY
#error "iotrace needs a kernel with CONFIG_FSNOTIFY"
#endif
#if !HAVE_GENL_OP_POLICY
#error "iotrace needs a netlink policy for each command, which came with Linux 5.10"
#endif
#ifndef CONFIG_64BIT
#error "iotrace reads 64-bit counters without a lock, so it needs a 64-bit kernel"
#endif

#ifndef IRQ_WORK_INIT_HARD
#define IRQ_WORK_INIT_HARD(fn) \
	((struct irq_work){ .flags = ATOMIC_INIT(IRQ_WORK_HARD_IRQ), .func = (fn) })
#endif

/* Of relay's callbacks, which it used to fill in. */
#if HAVE_RELAY_CONST
#define IOTRACE_RELAY_CONST const
#else
#define IOTRACE_RELAY_CONST
#endif

#if HAVE_GENL_INFO_DUMP
#define iotrace_dump_attrs(cb) (genl_info_dump(cb)->attrs)
#else
#define iotrace_dump_attrs(cb) (genl_dumpit_info(cb)->attrs)
#endif

#endif
