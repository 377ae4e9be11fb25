/* SPDX-License-Identifier: GPL-2.0 */
#ifndef WAIT_SYSCALLS_H
#define WAIT_SYSCALLS_H

#include <stddef.h>

/* No number from here up has a name. */
#define SYSCALLS_MAX 1024

/* The name of one of this machine's system calls, or NULL. */
const char *syscall_name(unsigned int number);

#endif
