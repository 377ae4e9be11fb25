// SPDX-License-Identifier: GPL-2.0
#include <linux/blkdev.h>

static_assert(sizeof_field(struct gendisk, diskseq));
