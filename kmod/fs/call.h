/* SPDX-License-Identifier: GPL-2.0 */
#ifndef IOTRACE_FS_CALL_H
#define IOTRACE_FS_CALL_H

#include "core/trace.h"

struct bio;

/* What a thread can be waiting for, if it sleeps interruptibly in a system call. */
enum iotrace_call_kind {
	IOTRACE_CALL_IDLE,	 /* a socket, a signal, a child or the clock */
	IOTRACE_CALL_LOCK,	 /* another thread of the program */
	IOTRACE_CALL_DESCRIPTOR, /* whatever its descriptor is */
	IOTRACE_CALL_OTHER,
};

/* Any context. The number is that of a native call, and negative if it is none. */
enum iotrace_call_kind iotrace_call_kind(int number);

/*
 * With RCU held, and @task's table of descriptors kept from going. Returns the file, folder or
 * block device that its native call works on, or NULL. Of two, it prefers the one that is written.
 */
struct inode *iotrace_call_storage(struct task_struct *task, struct pt_regs *regs);

/*
 * In a task, with interrupts off, outside a write to the ring. If the task is in a system call
 * that reads, writes or syncs a file as @bio does, and that file can lie on @bio's disk, this
 * returns the ID of its FILE record. Otherwise it returns 0.
 */
u64 iotrace_call_file(struct iotrace_trace *trace, struct bio *bio);

/* What an open file was at one moment. RCU keeps the memory of what it points to, but not its own. */
struct iotrace_open_file {
	struct inode *inode;
	struct address_space *mapping; /* or NULL */
	u64 position;
	unsigned int flags;
};

static inline void iotrace_open_file_copy(struct file *file, struct iotrace_open_file *copy)
{
	copy->inode = READ_ONCE(file->f_inode);
	/* Nothing keeps the mapping of a file that was opened with O_PATH. */
	copy->mapping = READ_ONCE(file->f_mode) & FMODE_PATH ? NULL : READ_ONCE(file->f_mapping);
	copy->position = READ_ONCE(file->f_pos);
	copy->flags = READ_ONCE(file->f_flags);
}

/* With RCU held. It takes no reference, and fails if @fd is not open. */
bool iotrace_call_open_file(struct files_struct *files, unsigned int fd,
			    struct iotrace_open_file *copy);

#endif
