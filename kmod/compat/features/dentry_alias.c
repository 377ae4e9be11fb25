// SPDX-License-Identifier: GPL-2.0
#include <linux/fs.h>

static_assert(sizeof_field(struct dentry, d_alias));
