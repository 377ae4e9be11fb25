// SPDX-License-Identifier: GPL-2.0
#include <linux/ftrace.h>

static_assert(__same_type((ftrace_func_t)0, void (*)(unsigned long, unsigned long,
						     struct ftrace_ops *, struct ftrace_regs *)));
