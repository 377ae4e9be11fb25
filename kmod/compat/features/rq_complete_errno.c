// SPDX-License-Identifier: GPL-2.0
#include <linux/blk-mq.h>
#include <trace/events/block.h>

static_assert(__same_type(&trace_block_rq_complete, void (*)(struct request *, int, unsigned int)));
