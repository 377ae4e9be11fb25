// SPDX-License-Identifier: GPL-2.0
#include <linux/bio.h>

static_assert(sizeof_field(struct bio, bi_disk));
