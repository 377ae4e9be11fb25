// SPDX-License-Identifier: GPL-2.0
#include <linux/fs.h>

typeof(((struct dentry *)0)->d_alias) *probe;
