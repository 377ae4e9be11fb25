// SPDX-License-Identifier: GPL-2.0
#include <linux/blk_types.h>

typeof(blk_opf_t) *probe;
