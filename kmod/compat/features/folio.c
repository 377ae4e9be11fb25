// SPDX-License-Identifier: GPL-2.0
#include <linux/pagemap.h>

typeof(folio_pos) *probe;
