// SPDX-License-Identifier: GPL-2.0
#include <linux/dcache.h>

int probe = D_REAL_METADATA;
