// SPDX-License-Identifier: GPL-2.0
#include <linux/blk-mq.h>

static_assert(__same_type(&blk_insert_cloned_request,
			  blk_status_t (*)(struct request_queue *, struct request *)));
