// SPDX-License-Identifier: GPL-2.0
#include "wait/syscalls.h"

#include <sys/syscall.h>

/* clang-format off */
#define CALL(name) \
	[__NR_##name] = #name
/* clang-format on */

/* Those that are likely to wait for storage. */
const char *syscall_name(unsigned int number)
{
	/* clang-format off */
	static const char *const names[SYSCALLS_MAX] = {
		CALL(read), CALL(write), CALL(pread64), CALL(pwrite64),
		CALL(readv), CALL(writev), CALL(preadv), CALL(pwritev),
		CALL(preadv2), CALL(pwritev2), CALL(sendfile), CALL(splice),
		CALL(copy_file_range), CALL(fsync), CALL(fdatasync), CALL(sync),
		CALL(syncfs), CALL(sync_file_range), CALL(msync), CALL(readahead),
		CALL(fadvise64), CALL(madvise), CALL(fallocate), CALL(truncate),
		CALL(ftruncate), CALL(openat), CALL(openat2), CALL(close),
		CALL(close_range), CALL(lseek), CALL(fstat), CALL(newfstatat),
		CALL(statx), CALL(statfs), CALL(fstatfs), CALL(faccessat),
		CALL(faccessat2), CALL(readlinkat), CALL(getdents64), CALL(mkdirat),
		CALL(mknodat), CALL(unlinkat), CALL(renameat), CALL(renameat2),
		CALL(linkat), CALL(symlinkat), CALL(fchmod), CALL(fchmodat),
		CALL(fchown), CALL(fchownat), CALL(utimensat), CALL(getxattr),
		CALL(lgetxattr), CALL(fgetxattr), CALL(setxattr), CALL(lsetxattr),
		CALL(fsetxattr), CALL(listxattr), CALL(llistxattr), CALL(flistxattr),
		CALL(chdir), CALL(flock), CALL(fcntl), CALL(ioctl),
		CALL(mmap), CALL(munmap), CALL(mremap), CALL(mprotect),
		CALL(mlock), CALL(mlockall), CALL(brk), CALL(clone),
		CALL(clone3), CALL(execve), CALL(execveat), CALL(exit),
		CALL(exit_group), CALL(mount), CALL(umount2), CALL(swapon),
		CALL(swapoff), CALL(futex), CALL(semop), CALL(semtimedop),
		CALL(io_submit), CALL(io_getevents), CALL(io_pgetevents), CALL(io_destroy),
		CALL(io_uring_enter), CALL(io_uring_register),
#ifdef __NR_open
		CALL(open), CALL(creat), CALL(stat), CALL(lstat),
		CALL(access), CALL(readlink), CALL(getdents), CALL(mkdir),
		CALL(rmdir), CALL(unlink), CALL(rename), CALL(link),
		CALL(symlink), CALL(chmod), CALL(chown), CALL(lchown),
		CALL(fork), CALL(vfork),
#endif
	};
	/* clang-format on */

	return number < SYSCALLS_MAX ? names[number] : NULL;
}
