// SPDX-License-Identifier: GPL-2.0
#include <trace/events/sched.h>

static_assert(__same_type(&trace_sched_switch, void (*)(bool, struct task_struct *,
							struct task_struct *, unsigned int)));
