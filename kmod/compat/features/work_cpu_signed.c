// SPDX-License-Identifier: GPL-2.0
#include <trace/events/workqueue.h>

static_assert(__same_type(&trace_workqueue_queue_work,
			  void (*)(int, struct pool_workqueue *, struct work_struct *)));
