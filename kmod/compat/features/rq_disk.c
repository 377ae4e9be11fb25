// SPDX-License-Identifier: GPL-2.0
#include <linux/blk-mq.h>

static_assert(sizeof_field(struct request, rq_disk));
