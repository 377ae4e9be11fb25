// SPDX-License-Identifier: GPL-2.0
#include <linux/blkdev.h>
#include <linux/compat.h>
#include <linux/fdtable.h>
#include <linux/magic.h>
#include <linux/nospec.h>
#include <linux/sched/task_stack.h>
#include <linux/unistd.h>

#include <asm/syscall.h>

#include "compat/block.h"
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

enum iotrace_call_kind iotrace_call_kind(int number)
{
	switch (number) {
	case __NR_futex:
	case __NR_semop:
	case __NR_semtimedop:
		return IOTRACE_CALL_LOCK;
#ifdef __NR_poll
	case __NR_poll:
	case __NR_select:
	case __NR_epoll_wait:
	case __NR_pause:
#endif
#ifdef __NR_epoll_pwait2
	case __NR_epoll_pwait2:
#endif
	case __NR_ppoll:
	case __NR_pselect6:
	case __NR_epoll_pwait:
	case __NR_nanosleep:
	case __NR_clock_nanosleep:
	case __NR_restart_syscall:
	case __NR_wait4:
	case __NR_waitid:
	case __NR_rt_sigsuspend:
	case __NR_rt_sigtimedwait:
	case __NR_accept:
	case __NR_accept4:
	case __NR_connect:
	case __NR_recvfrom:
	case __NR_recvmsg:
	case __NR_recvmmsg:
	case __NR_sendto:
	case __NR_sendmsg:
	case __NR_sendmmsg:
	case __NR_msgrcv:
	case __NR_msgsnd:
	case __NR_mq_timedreceive:
	case __NR_mq_timedsend:
		return IOTRACE_CALL_IDLE;
	case __NR_lseek:
	case __NR_fstat:
	case __NR_fstatfs:
	case __NR_getdents64:
	case __NR_ftruncate:
	case __NR_fallocate:
	case __NR_fchmod:
	case __NR_fchown:
	case __NR_fgetxattr:
	case __NR_fsetxattr:
	case __NR_flock:
	case __NR_fcntl:
	case __NR_ioctl:
	case __NR_sync_file_range:
	case __NR_syncfs:
		return IOTRACE_CALL_DESCRIPTOR;
	default:
		return call_argument(number, true) >= 0 || call_argument(number, false) >= 0 ?
			       IOTRACE_CALL_DESCRIPTOR :
			       IOTRACE_CALL_OTHER;
	}
}

bool iotrace_call_open_file(struct files_struct *files, unsigned int fd,
			    struct iotrace_open_file *copy)
{
	struct fdtable *table = rcu_dereference(files->fdt);
	struct file __rcu **place;
	struct file *file;

	if (fd >= table->max_fds)
		return false;
	place = &table->fd[array_index_nospec(fd, table->max_fds)];
	file = rcu_dereference(*place);
	if (!file)
		return false;
	iotrace_open_file_copy(file, copy);
	/* The copy is made while the descriptor still has the file. */
	smp_rmb();
	return rcu_access_pointer(files->fdt) == table && rcu_access_pointer(*place) == file &&
	       copy->inode;
}

static struct inode *call_inode(struct files_struct *files, unsigned int fd)
{
	struct iotrace_open_file copy;

	return iotrace_call_open_file(files, fd, &copy) ? copy.inode : NULL;
}

static bool call_may_reach(struct inode *inode, struct gendisk *disk)
{
	struct super_block *sb = inode->i_sb;

	if (sb->s_bdev)
		return READ_ONCE(sb->s_bdev->bd_disk) == disk;
	return iotrace_path_has_disks(sb) || sb->s_magic == OVERLAYFS_SUPER_MAGIC;
}

u64 iotrace_call_file(struct iotrace_trace *trace, struct bio *bio)
{
	unsigned long arguments[6];
	struct pt_regs *regs;
	struct inode *inode;
	u64 file = 0;
	int argument;

	/* Reclaim happens inside calls on other files. */
	if ((current->flags & (PF_KTHREAD | PF_IO_WORKER | PF_MEMALLOC)) || !current->files ||
	    in_compat_syscall())
		return 0;
	regs = task_pt_regs(current);
	argument = call_argument(syscall_get_nr(current, regs), op_is_write(bio_op(bio)));
	if (argument < 0)
		return 0;
	syscall_get_arguments(current, regs, arguments);
	rcu_read_lock();
	inode = call_inode(current->files, arguments[argument]);
	/* So does a stacked device's own I/O. */
	if (inode && S_ISREG(inode->i_mode) && call_may_reach(inode, iotrace_bio_disk(bio)) &&
	    !iotrace_bio_is_nested(bio, inode->i_sb->s_type))
		file = iotrace_path_name(trace, inode);
	rcu_read_unlock();
	return file;
}

static struct inode *call_storage(struct files_struct *files, unsigned int fd)
{
	struct inode *inode = call_inode(files, fd);
	umode_t mode = inode ? inode->i_mode : 0;

	return S_ISREG(mode) || S_ISDIR(mode) || S_ISBLK(mode) ? inode : NULL;
}

struct inode *iotrace_call_storage(struct task_struct *task, struct pt_regs *regs)
{
	int number = syscall_get_nr(task, regs);
	int written = max(call_argument(number, true), 0), read = call_argument(number, false);
	unsigned long arguments[6];
	struct inode *inode;

	if (!task->files || iotrace_call_kind(number) != IOTRACE_CALL_DESCRIPTOR)
		return NULL;
	syscall_get_arguments(task, regs, arguments);
	inode = call_storage(task->files, arguments[written]);
	if (!inode && read >= 0 && read != written)
		inode = call_storage(task->files, arguments[read]);
	return inode;
}
