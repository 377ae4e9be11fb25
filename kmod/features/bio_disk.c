// SPDX-License-Identifier: GPL-2.0
#include <linux/bio.h>

static_assert(offsetof(struct bio, bi_disk));
