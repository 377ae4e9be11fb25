// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>

static_assert(sizeof_field(struct task_struct, __state));
