// SPDX-License-Identifier: GPL-2.0
#include <linux/blkdev.h>

typeof(bdev_partno) *probe;
