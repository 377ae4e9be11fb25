/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tells when a probed file changes. A uprobe belongs to an inode and an offset, and keeps its own
 * copy of the instruction, so it must not outlive the contents. Whoever opens the file for writing
 * is held, for a bounded time, until the breakpoints are out. Process context.
 */
#ifndef IOTRACE_USER_WATCH_H
#define IOTRACE_USER_WATCH_H

#include <linux/fs.h>
#include <linux/workqueue.h>

struct iotrace_watch;

/* @inode is beneath any overlay. The caller keeps @file open. Returns an ERR_PTR on failure. */
struct iotrace_watch *iotrace_watch_create(struct file *file, struct inode *inode);
/* Queues @work at each change from now on. */
void iotrace_watch_notify(struct iotrace_watch *watch, struct delayed_work *work);
/* Lets writers go on. */
void iotrace_watch_release(struct iotrace_watch *watch);
/* That too, and the work is not queued again. */
void iotrace_watch_destroy(struct iotrace_watch *watch);

/* Takes only the watch's spinlock, so a uprobe's filter may ask. Once true, always true. */
bool iotrace_watch_is_written(struct iotrace_watch *watch);
/* Whether its name may now lead to another inode. */
bool iotrace_watch_is_unlinked(struct iotrace_watch *watch);
/* Whether any watch on the same inode has seen a write, so that its uprobes are out of date. */
bool iotrace_watch_has_stale_twin(struct iotrace_watch *watch);

/* A watch pins the module until the kernel has freed it. This waits for those that it can. */
void iotrace_watch_flush(void);

#endif
