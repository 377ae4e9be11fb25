// SPDX-License-Identifier: GPL-2.0
#include <trace/events/io_uring.h>

typeof(trace_io_uring_submit_req) *probe;
