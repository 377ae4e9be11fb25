// SPDX-License-Identifier: GPL-2.0
#include <linux/blk-cgroup.h>
#include <linux/build_bug.h>

static_assert(sizeof(&bio_blkcg_css));
