// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>

typeof(vma_lookup) *probe;
