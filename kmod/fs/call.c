// SPDX-License-Identifier: GPL-2.0
#include <linux/blkdev.h>
#include <linux/compat.h>
#include <linux/fdtable.h>
#include <linux/magic.h>
#include <linux/nospec.h>
#include <linux/sched/task_stack.h>
#include <linux/unistd.h>

#include <asm/syscall.h>

#include "fs/call.h"
#include "fs/path.h"

/* Which argument of a call is the descriptor; -1 if none is. A page fault has the number -1. */
static int call_argument(int number, bool writes)
{
	switch (number) {
	case __NR_read:
	case __NR_readv:
	case __NR_pread64:
	case __NR_preadv:
	case __NR_preadv2:
	case __NR_readahead:
	case __NR_fadvise64:
		return writes ? -1 : 0;
	case __NR_write:
	case __NR_writev:
	case __NR_pwrite64:
	case __NR_pwritev:
	case __NR_pwritev2:
	case __NR_fsync:
	case __NR_fdatasync:
		return writes ? 0 : -1;
	case __NR_sendfile:
		return writes ? 0 : 1;
	case __NR_splice:
	case __NR_copy_file_range:
		return writes ? 2 : 0;
	default:
		return -1;
	}
}

/* With RCU held, which keeps the inode's memory. A file's can be reused at once. */
static struct inode *call_inode(unsigned int fd)
{
	struct fdtable *table = rcu_dereference(current->files->fdt);
	struct file __rcu **place;
	struct inode *inode;
	struct file *file;

	if (fd >= table->max_fds)
		return NULL;
	place = &table->fd[array_index_nospec(fd, table->max_fds)];
	file = rcu_dereference(*place);
	inode = file ? READ_ONCE(file->f_inode) : NULL;
	/* The inode is read while the descriptor still has the file. */
	smp_rmb();
	if (rcu_access_pointer(current->files->fdt) != table || rcu_access_pointer(*place) != file)
		return NULL;
	return inode;
}

static bool call_may_reach(struct inode *inode, struct gendisk *disk)
{
	struct super_block *sb = inode->i_sb;

	if (sb->s_bdev)
		return READ_ONCE(sb->s_bdev->bd_disk) == disk;
	return iotrace_path_has_disks(sb) || sb->s_magic == OVERLAYFS_SUPER_MAGIC;
}

u64 iotrace_call_file(struct iotrace_trace *trace, struct gendisk *disk, bool writes)
{
	unsigned long arguments[6];
	struct pt_regs *regs;
	struct inode *inode;
	u64 file = 0;
	int argument;

	/* Reclaim, and a stacked device's own I/O, happen inside calls on other files. */
	if ((current->flags & (PF_KTHREAD | PF_IO_WORKER | PF_MEMALLOC)) || current->bio_list ||
	    !current->files || in_compat_syscall())
		return 0;
	regs = task_pt_regs(current);
	argument = call_argument(syscall_get_nr(current, regs), writes);
	if (argument < 0)
		return 0;
	syscall_get_arguments(current, regs, arguments);
	rcu_read_lock();
	inode = call_inode(arguments[argument]);
	if (inode && S_ISREG(inode->i_mode) && call_may_reach(inode, disk))
		file = iotrace_path_name(trace, inode);
	rcu_read_unlock();
	return file;
}
