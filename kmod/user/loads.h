/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel raises a semaphore in the first writable mapping of its page. Some linkers have an
 * earlier segment map that page too, until the loader makes it read-only. A site with such a
 * semaphore stays out of a process until then. A site with LOADS, which the file runs first, holds
 * the thread while the file's worker offers the others to it again.
 */
#ifndef IOTRACE_USER_LOADS_H
#define IOTRACE_USER_LOADS_H

#include <linux/wait.h>
#include <linux/workqueue.h>

struct iotrace_probe;

/* One for each file, which outlasts its probes' handlers. */
struct iotrace_loads {
	struct inode *inode;
	struct delayed_work *work;
	wait_queue_head_t wait; /* also to be woken when a probe has been retired */
	atomic_long_t asked;	/* how many threads have come */
	long served;		/* how many may go on; only the worker writes it */
};

void iotrace_loads_init(struct iotrace_loads *loads, struct inode *inode,
			struct delayed_work *work);

/* With @mm locked. Whether the kernel would raise the semaphore that @probe's code reads. */
bool iotrace_loads_is_settled(const struct iotrace_probe *probe, struct mm_struct *mm);
/* In the handler of a site with LOADS, with interrupts on. It sleeps for a bounded time. */
void iotrace_loads_wait(const struct iotrace_probe *probe);

/* In the worker: places the registered @probe in each process that its filter now takes. */
int iotrace_loads_offer(struct iotrace_probe *probe);
/* In the worker: lets the first @asked threads go on. */
void iotrace_loads_release(struct iotrace_loads *loads, long asked);

#endif
