/* SPDX-License-Identifier: GPL-2.0 */
/* Probes in user programs. */
#ifndef IOTRACE_COMPAT_UPROBE_H
#define IOTRACE_COMPAT_UPROBE_H

#include <linux/mm.h>
#include <linux/uprobes.h>

#include "compat/kernel.h"

/* The parameters of a uprobe's two callbacks. */
#if HAVE_UPROBE_HANDLER_DATA
#define IOTRACE_UPROBE_HANDLER struct uprobe_consumer *consumer, struct pt_regs *regs, __u64 *data
#else
#define IOTRACE_UPROBE_HANDLER struct uprobe_consumer *consumer, struct pt_regs *regs
#endif

#if HAVE_UPROBE_FILTER_ALONE
#define IOTRACE_UPROBE_FILTER struct uprobe_consumer *consumer, struct mm_struct *mm
#else
#define IOTRACE_UPROBE_FILTER \
	struct uprobe_consumer *consumer, enum uprobe_filter_ctx context, struct mm_struct *mm
#endif

#if HAVE_UPROBE_NOSYNC

static inline struct uprobe *iotrace_uprobe_register(struct inode *inode, loff_t offset,
						     loff_t semaphore,
						     struct uprobe_consumer *consumer)
{
	return uprobe_register(inode, offset, semaphore, consumer);
}

static inline void iotrace_uprobe_unregister(struct uprobe *uprobe, struct inode *inode,
					     loff_t offset, struct uprobe_consumer *consumer)
{
	uprobe_unregister_nosync(uprobe, consumer);
}

#else

static inline struct uprobe *iotrace_uprobe_register(struct inode *inode, loff_t offset,
						     loff_t semaphore,
						     struct uprobe_consumer *consumer)
{
	return ERR_PTR(uprobe_register_refctr(inode, offset, semaphore, consumer));
}

static inline void iotrace_uprobe_unregister(struct uprobe *uprobe, struct inode *inode,
					     loff_t offset, struct uprobe_consumer *consumer)
{
	uprobe_unregister(inode, offset, consumer);
}

/* Unregistering has waited for the handlers. */
static inline void uprobe_unregister_sync(void)
{
}

#endif

#endif
