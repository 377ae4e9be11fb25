// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>

/* The length became an enum in the series that made the kernel pad names with NUL. */
#ifdef TASK_COMM_LEN
#error "a name may be followed by the rest of an earlier one"
#endif
