// SPDX-License-Identifier: GPL-2.0
#include <linux/bio.h>
#include <trace/events/block.h>

static_assert(offsetof(struct bio, bi_disk));
/* The first took a queue too before 5.10.137, and the second takes none from 5.11 on. */
static_assert(__same_type(&trace_block_rq_issue, void (*)(struct request *)));
static_assert(__same_type(&trace_block_bio_queue, void (*)(struct request_queue *, struct bio *)));
