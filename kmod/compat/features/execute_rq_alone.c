// SPDX-License-Identifier: GPL-2.0
#include <linux/blk-mq.h>

static_assert(__same_type(&blk_execute_rq, blk_status_t (*)(struct request *, bool)));
static_assert(__same_type(&blk_execute_rq_nowait, void (*)(struct request *, bool)));
