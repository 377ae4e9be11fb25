// SPDX-License-Identifier: GPL-2.0
#include "wait/syscalls.h"

#include <sys/syscall.h>

const char *syscall_name(unsigned int number)
{
	/* The Makefile lists the calls that the C library's headers know. */
	static const char *const names[SYSCALLS_MAX] = {
#include "syscall_names.h"
	};

	return number < SYSCALLS_MAX ? names[number] : NULL;
}
