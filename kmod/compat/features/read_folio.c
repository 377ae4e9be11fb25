// SPDX-License-Identifier: GPL-2.0
#include <linux/fs.h>

static_assert(sizeof_field(const struct address_space_operations, read_folio));
