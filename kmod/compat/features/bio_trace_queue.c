// SPDX-License-Identifier: GPL-2.0
#include <linux/blk-mq.h>
#include <trace/events/block.h>

static_assert(__same_type(&trace_block_bio_queue, void (*)(struct request_queue *, struct bio *)));
