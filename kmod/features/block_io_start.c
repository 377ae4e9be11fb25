// SPDX-License-Identifier: GPL-2.0
#include <linux/blk-mq.h>
#include <trace/events/block.h>

static_assert(sizeof(&trace_block_io_start));
