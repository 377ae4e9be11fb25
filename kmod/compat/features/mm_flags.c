// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>

typeof(mm_flags_test) *probe;
