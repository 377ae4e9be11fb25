/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel stacks of sleeping threads, from /proc. For the main thread alone. */
#ifndef SYS_KERNEL_STACK_H
#define SYS_KERNEL_STACK_H

#include "base/base.h"

/*
 * Calls @each on those of @tids whose stack can be read, until it fails. @frames has a function on
 * each line, innermost first. A thread that is stuck in exec holds up those after it, but not us.
 */
int kernel_stacks_each(const u32 *tids, size_t count,
		       int (*each)(void *data, size_t index, const char *frames), void *data);

#endif
