// SPDX-License-Identifier: GPL-2.0
#include <linux/fsnotify_backend.h>

static_assert(__same_type(&fsnotify_alloc_group,
			  struct fsnotify_group *(*)(const struct fsnotify_ops *, int)));
