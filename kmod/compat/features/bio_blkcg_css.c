// SPDX-License-Identifier: GPL-2.0
#include <linux/blk-cgroup.h>

typeof(bio_blkcg_css) *probe;
