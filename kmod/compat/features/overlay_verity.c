// SPDX-License-Identifier: GPL-2.0
#include <linux/fsverity.h>

static_assert(__same_type(&fsverity_get_digest,
			  int (*)(struct inode *, u8 *, u8 *, enum hash_algo *)));
