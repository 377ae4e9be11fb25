// SPDX-License-Identifier: GPL-2.0
#include <trace/events/io_uring.h>

static_assert(__same_type(&trace_io_uring_complete,
			  void (*)(struct io_ring_ctx *, void *, struct io_uring_cqe *)));
