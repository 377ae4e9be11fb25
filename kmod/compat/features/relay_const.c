// SPDX-License-Identifier: GPL-2.0
#include <linux/relay.h>

static_assert(__same_type(((struct rchan *)0)->cb, const struct rchan_callbacks *));
