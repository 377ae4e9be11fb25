// SPDX-License-Identifier: GPL-2.0
#include <linux/blkdev.h>

typeof(blk_op_is_scsi) *probe;
