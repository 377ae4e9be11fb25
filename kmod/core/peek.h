/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads the current task's memory at an address that the program chose. It causes no fault, and
 * never reads a device's registers, where a read can clear a status or hang the bus.
 */
#ifndef IOTRACE_CORE_PEEK_H
#define IOTRACE_CORE_PEEK_H

#include <linux/types.h>

/*
 * With interrupts off; takes no lock. Returns 0 or -EFAULT. *@known, at first 0, remembers a page
 * that has been found to be memory, and holds until interrupts are turned on.
 */
int __iotrace_peek(void *to, unsigned long from, size_t size, unsigned long *known);

/* The same in any context, for a single read. */
int iotrace_peek(void *to, unsigned long from, size_t size);

#endif
