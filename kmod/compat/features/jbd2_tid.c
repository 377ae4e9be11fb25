// SPDX-License-Identifier: GPL-2.0
#include <trace/events/jbd2.h>

static_assert(__same_type(&trace_jbd2_handle_start,
			  void (*)(dev_t, tid_t, unsigned int, unsigned int, int)));
