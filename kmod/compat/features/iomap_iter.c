// SPDX-License-Identifier: GPL-2.0
#include <linux/iomap.h>

static_assert(sizeof_field(struct iomap_iter, iomap));
