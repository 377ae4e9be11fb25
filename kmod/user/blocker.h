/* SPDX-License-Identifier: GPL-2.0 */
/*
 * To add or remove a uprobe, the kernel shuts out every fork(), waits for those under way, and
 * then takes the mmap lock of each process that maps the file. A process that is stuck with
 * that lock would so stop the machine from forking. This looks for one, and waits for no lock.
 */
#ifndef IOTRACE_USER_BLOCKER_H
#define IOTRACE_USER_BLOCKER_H

#include <linux/fs.h>

/* How long a process may hold its lock before it is a blocker. */
#define IOTRACE_BLOCKER_PATIENCE (2 * HZ)

#define IOTRACE_BLOCKER_SUSPECTS 256

/* Zeroed, it is ready. It is for one task at a time. */
struct iotrace_blocker_scan {
	u64 clear_ns; /* when there was last no blocker */
	unsigned int count;
	struct mm_struct *suspects[IOTRACE_BLOCKER_SUSPECTS];
};

/*
 * Process context; call it before each uprobe. Returns 0, or after its patience a blocker's PID.
 * @last is the site's or its semaphore's offset, whichever is higher. In a file that has become
 * shorter than that, a removal would fail for good while a process with uprobes maps the file.
 */
u32 iotrace_blocker_find(struct iotrace_blocker_scan *scan, struct inode *inode, u64 last);

#endif
