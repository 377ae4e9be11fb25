/* SPDX-License-Identifier: GPL-2.0 */
/* --detach: the work goes to a child, and the caller waits until it is armed or has failed. */
#ifndef SYS_DETACH_H
#define SYS_DETACH_H

#include "base/base.h"

/*
 * In the child, returns 0 with *@ready set for detach_ready(). In the parent, sets
 * *@ready to -1 and returns the exit status, having printed the trace's ID.
 */
int detach_fork(int *ready);

/* Lets the parent go, and gives up the terminal and the working folder. */
void detach_ready(int ready, u32 id);

#endif
