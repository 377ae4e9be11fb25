// SPDX-License-Identifier: GPL-2.0
#include <linux/fs.h>

static_assert(offsetof(struct dentry, d_alias));
