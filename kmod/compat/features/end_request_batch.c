// SPDX-License-Identifier: GPL-2.0
#include <linux/blk-mq.h>

static_assert(__same_type(&blk_mq_end_request_batch, void (*)(struct io_comp_batch *)));
