// SPDX-License-Identifier: GPL-2.0
#include <linux/blk-mq.h>
#include <trace/events/block.h>

typeof(trace_block_io_start) *probe;
